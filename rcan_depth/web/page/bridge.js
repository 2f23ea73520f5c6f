// Talks to the bridge. Addresses are relative, so the page also works under a proxy's path.

const TIMEOUT_MS = 15000;
const SILENCE_MS = 6000;
const RECONNECT_MS = 1000;

let sessionToken = sessionStorage.getItem('token') ?? '';
let socket = null;

export const currentToken = () => sessionToken;
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
export const newId = () => [...crypto.getRandomValues(new Uint32Array(4))].map((n) => n.toString(16)).join('');

export function setToken(value) {
  sessionToken = value;
  sessionStorage.setItem('token', value);
  socket?.close();
}

/** Returns the response, or throws an Error with a readable message and any status from the bridge. */
export async function call(path, { body, timeoutMs = TIMEOUT_MS, token = sessionToken } = {}) {
  const response = await fetch(path, {
    method: body ? 'POST' : 'GET',
    body: body && JSON.stringify(body),
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    signal: timeoutMs ? AbortSignal.timeout(timeoutMs) : null,
  }).catch(() => null);
  if (response?.ok) return response;
  const { error, status, kept } = (await response?.json().catch(() => null)) ?? {};
  throw Object.assign(new Error(error ?? 'the robot does not answer'), { status, kept });
}

export const get = async (path) => (await call(path)).json();

export async function repeat(task, periodMs) {
  for (;;) await Promise.all([task(), sleep(periodMs)]);
}

/** Keeps a telemetry socket open for as long as `isAllowed` says so. */
export async function followTelemetry(isAllowed, onMessage) {
  for (;;) {
    if (isAllowed()) await listen(onMessage);
    await sleep(isAllowed() ? RECONNECT_MS : 100);
  }
}

function listen(onMessage) {
  const url = new URL('ws/telemetry?hz=10', location.href);
  url.protocol = url.protocol.replace('http', 'ws');
  if (sessionToken) url.searchParams.set('token', sessionToken);
  const own = (socket = new WebSocket(url));
  return new Promise((resolve) => {
    // A dead connection may never fire `close`, so give up after a silence.
    const giveUp = () => resolve(own.close());
    let watchdog = setTimeout(giveUp, TIMEOUT_MS);
    own.onclose = resolve;
    own.onmessage = ({ data }) => {
      clearTimeout(watchdog);
      watchdog = setTimeout(giveUp, SILENCE_MS);
      onMessage(JSON.parse(data));
    };
  });
}
