// Signs the viewer in, and keeps the page up to date.

import { drawAbove } from './above.js';
import { call, currentToken, followTelemetry, get, repeat, setToken, sleep } from './bridge.js';
import { noteAbove, rights, showControls } from './controls.js';
import { byId, element, setRows, setText } from './dom.js';
import { showHealth } from './health.js';
import { OLD_MS, current, receiveTelemetry, noteRoundTrip } from './link.js';
import { refreshRecords, refreshStops } from './past.js';
import { showState } from './state.js';
import { finishStopForSignOut, isStopping, showStop } from './stop.js';
import { duration, linkWords } from './words.js';
import { remember, showZones } from './zones.js';

const WHY_NO_STATE = {
  connecting: { name: 'connecting', link: 'Connecting…', text: 'Connecting…', reason: 'Nothing has been heard from the robot yet.' },
  signedOut: { name: 'signedOut', link: 'Signed out', text: 'Signed out', reason: 'Sign in to see the robot or to stop it.' },
  stopOnly: { name: 'stopOnly', link: 'Stop only', text: 'You can only stop this robot', reason: 'This token may not read its state.' },
};

const whySignedOut = sessionStorage.getItem('whySignedOut') ?? '';
sessionStorage.removeItem('whySignedOut');

let whyNoState = WHY_NO_STATE.connecting;
let caller = null;
let tokensTried = 0;
let isAdmitted = false;
let streams = {};
const capturedAt = { view: -Infinity, above: -Infinity };

function linkName(telemetry) {
  if (!telemetry) return whyNoState?.name ?? 'lost';
  if (!telemetry.gate_heard) return 'silent';
  return telemetry.state === 'unknown' ? 'withheld' : 'state';
}

function render() {
  const { telemetry, lagMs } = current();
  showState(telemetry, lagMs, whyNoState);
  showStop(linkName(telemetry));
  showControls(telemetry);
  byId('no-drops').hidden = telemetry?.watches_drops !== false;
  document.querySelector('main').classList.toggle('unread', !caller?.may.read);
  showZones(telemetry, lagMs > OLD_MS);
  for (const [id, name] of [['view', 'picture'], ['above', 'view from above']]) {
    const ageMs = performance.now() - capturedAt[id];
    byId(id).classList.toggle('old', ageMs > OLD_MS);
    setText(`${id}-age`, Number.isFinite(ageMs) ? `This ${name} is ${duration(ageMs)} old` : `No ${name}`);
  }
}

function askForToken(problem) {
  setToken('');
  whyNoState = WHY_NO_STATE.signedOut;
  setText('login-error', problem);
  if (byId('login').hidden) {
    byId('login').hidden = false;
    byId('token').focus();
  }
}

/** Signs out and reloads the page, so that the next user sees none of this user's data. */
async function signOut(why) {
  setToken('');
  isAdmitted = false;
  sessionStorage.setItem('whySignedOut', why);
  document.querySelector('main').hidden = true; // the new page may be slow to come
  byId('session').hidden = true;
  if (isStopping()) askForToken(why); // the reload waits until the pending STOP has been delivered
  await finishStopForSignOut();
  location.reload();
}

async function signIn() {
  const { open } = await get('page/access.json');
  if (!open && !currentToken()) return askForToken(whySignedOut);
  caller = await get('api/whoami');
  const { read, release } = caller.may;
  const may = release ? 'watch, stop and release' : read ? 'watch and stop, but not release' : 'only stop';
  setText('who', `Signed in as ${caller.principal}. You may ${may}.`);
  byId('session').hidden = open;
  rights.mayRelease = release;
  whyNoState = read ? WHY_NO_STATE.connecting : WHY_NO_STATE.stopOnly;
}

async function pollStatus() {
  if (!byId('login').hidden || document.querySelector('main').hidden) return;
  const tried = tokensTried;
  try {
    if (!caller?.may.read) await signIn();
    if (!caller?.may.read) return;
    const askedAt = performance.now();
    const status = await get('api/status');
    noteRoundTrip(askedAt, status.ts);
    isAdmitted = true;
    showStatus(status);
  } catch (error) {
    if (tried !== tokensTried) return; // the error belongs to an earlier token
    // Any other failure shows as a lost connection, and the next poll tries again.
    if (error.status !== 401) whyNoState = null;
    else if (caller) signOut(error.message);
    else askForToken(error.message);
  }
}

function showStatus(status) {
  document.title = status.robot_name;
  setText('name', status.robot_name);
  setText('ruri', status.ruri);
  document.querySelector('main').classList.toggle('no-camera', status.depth_enabled === false);
  streams = status.streams;
  rights.stateLink = streams['robot-state'] ?? {};

  showHealth(status);

  const scale = status.diagnostics.depth_zones?.values ?? {};
  const [near, far] = [Number(scale.overlay_near_m), Number(scale.overlay_far_m)];
  const marks = far ? [0, 0.25, 0.5, 0.75, 1].map((share) => near + share * (far - near)) : [];
  setRows('legend-labels', marks, (metres) => element('span', {}, `${metres.toFixed(1)} m`));

  const shaped = Object.entries(streams).map(([name, link]) => `${name}: ${linkWords(link)}`);
  byId('streams').hidden = shaped.length === 0;
  setText('streams', `These streams are delayed or restricted on purpose. ${shaped.join('; ')}`);
}

// Asking for one view at a time cannot build a backlog, and leaves the browser's few connections
// free for STOP.
function followView(id, path, periodMs, isAvailable, show) {
  repeat(async () => {
    const { telemetry } = current();
    if (document.hidden || !telemetry || !isAvailable(telemetry)) return;
    try {
      const askedAt = performance.now();
      const response = await call(path);
      await show(response);
      capturedAt[id] = askedAt - Number(response.headers.get('X-Age')) * 1000;
    } catch {
      await sleep(1000);
    }
  }, periodMs);
}

async function showPicture(response) {
  const image = byId('overlay');
  const previous = image.src;
  image.src = URL.createObjectURL(await response.blob());
  await image.decode();
  URL.revokeObjectURL(previous);
  image.hidden = false;
}

async function showAbove(response) {
  const view = await response.json();
  drawAbove(byId('surroundings'), view);
  noteAbove(view);
}

byId('login').onsubmit = (event) => {
  event.preventDefault();
  const token = byId('token').value.trim();
  byId('token').value = '';
  // Other characters are invalid in a header, and would make every request fail, including a stop.
  if (!/^[\x20-\x7e]+$/.test(token)) return askForToken('A token has only plain ASCII characters');
  setToken(token);
  tokensTried += 1;
  byId('login').hidden = true;
  pollStatus();
};
byId('sign-out').onclick = () => signOut('');

followTelemetry(() => isAdmitted, (message) => {
  receiveTelemetry(message);
  remember(message.obstacles);
  if (isAdmitted) whyNoState = null;
});
followView('view', 'api/depth/frame', 100, (telemetry) => telemetry.view_available, showPicture);
followView(
  'above',
  'api/surroundings',
  150,
  (telemetry) => telemetry.gate_heard && !streams.obstacles?.local && !streams['robot-state']?.local,
  showAbove,
);
repeat(pollStatus, 1000);
repeat(() => isAdmitted && !document.hidden && refreshStops().then(refreshRecords).catch(() => {}), 1000);
setInterval(render, 100);
