// Keeps the page up to date, and wires its buttons.

import { call, followTelemetry, get, hasToken, setToken, sleep } from './bridge.js';
import { remember } from './history.js';
import { byId, setText, showAudit, showGate, showPictureAge, showStatus, showZones } from './view.js';

const OLD_MS = 1000;
const PICTURE_MS = 100;
const ANSWER_SHOWN_MS = 10000;

let isAdmitted = false;
let telemetry = null;
let heardAt = -Infinity;
let robotClockOffset = 0;
let pictureAt = -Infinity;
let answerTimer;
let confirming = '';

const live = () => (performance.now() - heardAt < OLD_MS ? telemetry : null);
const situation = () => `${live()?.state} ${live()?.cause} ${live()?.since_ms}`;

function render() {
  // A Yes is for the stop that was shown, and not for a later one.
  if (byId('confirm').open && confirming !== situation()) byId('confirm').close('');
  showGate(live());
  showZones(live());
  const ageMs = performance.now() - pictureAt;
  showPictureAge(ageMs, ageMs > OLD_MS);
}

function askForToken(problem = '') {
  isAdmitted = false;
  setText('login-error', problem);
  if (byId('login').hidden) {
    byId('login').hidden = false;
    byId('token').focus();
  }
}

async function pollStatus() {
  if (!byId('login').hidden) return;
  try {
    if (!isAdmitted && !hasToken() && !(await get('page/access.json')).open) return askForToken();
    const status = await get('api/status');
    isAdmitted = true;
    showStatus(status);
    showAudit((await get('api/audit?limit=8')).entries);
  } catch (error) {
    // Any other failure shows as old data, and the next poll tries again.
    if (error.status === 401) askForToken(error.message);
  }
}

// Asking for one picture at a time cannot build a backlog, and leaves the browser's few
// connections free for STOP.
async function pollPicture() {
  if (document.hidden || !live()?.view_available) return;
  try {
    const askedAt = performance.now();
    const response = await call('api/depth/frame');
    const image = byId('overlay');
    const previous = image.src;
    image.src = URL.createObjectURL(await response.blob());
    await image.decode();
    URL.revokeObjectURL(previous);
    image.hidden = false;
    pictureAt = askedAt - Number(response.headers.get('X-Age')) * 1000;
  } catch {
    await sleep(OLD_MS);
  }
}

async function repeat(task, periodMs) {
  for (;;) await Promise.all([task(), sleep(periodMs)]);
}

async function send(path, body, failure) {
  clearTimeout(answerTimer);
  setText('answer', '');
  try {
    await call(path, 'POST', { reason: 'from the operator page', ...body });
  } catch (error) {
    setText('answer', `${failure}: ${error.message}`);
    answerTimer = setTimeout(() => setText('answer', ''), ANSWER_SHOWN_MS);
    if (error.status === 401) askForToken(error.message);
  }
}

function confirmRelease(release) {
  const dialog = byId('confirm');
  setText('confirm-reason', byId('reason').textContent);
  dialog.returnValue = '';
  dialog.onclose = () => ({ yes: release, stop })[dialog.returnValue]?.();
  confirming = situation();
  dialog.showModal();
}

function resume() {
  const id = [...crypto.getRandomValues(new Uint32Array(4))].map((n) => n.toString(16)).join('');
  const timestamp = Math.round(performance.now() + robotClockOffset);
  const message = { safety_event: 'RESUME', message_id: id, timestamp_ms: timestamp };
  return send('api/safety/rcan', message, 'Not resumed');
}

const stop = () => send('api/stop', {}, 'The stop was NOT confirmed');
const clear = () => send('api/estop/clear', {}, 'Not cleared');
byId('stop').onclick = stop;
byId('clear').onclick = () => confirmRelease(clear);
byId('resume').onclick = () => confirmRelease(resume);
addEventListener('keydown', (event) => event.key === 'Escape' && !event.repeat && stop());
byId('login').onsubmit = (event) => {
  event.preventDefault();
  const token = byId('token').value.trim();
  byId('token').value = '';
  // No request at all, a stop included, could be sent with such a header.
  if (!/^[\x20-\x7e]+$/.test(token)) return askForToken('A token has only plain ASCII characters');
  setToken(token);
  byId('login').hidden = true;
  pollStatus();
};

followTelemetry(() => isAdmitted, (message) => {
  telemetry = message;
  heardAt = performance.now();
  robotClockOffset = message.ts - heardAt;
  remember(message.obstacles);
});
repeat(pollStatus, 1000);
repeat(pollPicture, PICTURE_MS);
setInterval(render, 100);
