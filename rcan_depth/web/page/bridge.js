// Talks to the bridge. Addresses are relative, so the page also works under a proxy's path.

const TIMEOUT_MS = 5000;
const SILENCE_MS = 3000;
const RECONNECT_MS = 1000;

let token = sessionStorage.getItem('token') ?? '';

export const hasToken = () => token !== '';
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export function setToken(value) {
  token = value;
  sessionStorage.setItem('token', value);
}

/** Returns the response, or throws an Error with the bridge's own words and the status. */
export async function call(path, method = 'GET', body = undefined) {
  const response = await fetch(path, {
    method,
    body: body && JSON.stringify(body),
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({ error: response.statusText }));
  throw Object.assign(new Error(error), { status: response.status });
}

export const get = async (path) => (await call(path)).json();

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
  if (token) url.searchParams.set('token', token);
  const socket = new WebSocket(url);
  return new Promise((resolve) => {
    // A link that has gone quiet may never say that it is closed.
    const giveUp = () => resolve(socket.close());
    let watchdog = setTimeout(giveUp, SILENCE_MS);
    socket.onclose = resolve;
    socket.onmessage = ({ data }) => {
      clearTimeout(watchdog);
      watchdog = setTimeout(giveUp, SILENCE_MS);
      onMessage(JSON.parse(data));
    };
  });
}
