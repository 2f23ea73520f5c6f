// The STOP button. A stop is resent until the gate confirms it, with the token of the user who pressed it.

import { call, currentToken, newId, sleep } from './bridge.js';
import { byId, setText } from './dom.js';
import { duration } from './words.js';

export const REASON = 'from the operator page';
const RETRY_MS = 500;
const FIRST_TRY_MS = 3000;
const LONGEST_TRY_MS = 10000;
const NOTICE_MS = 15000;
const HARDWARE_STOP_ADVICE = "use the robot's own emergency stop.";

let pending = null;
let confirmation = null;
let link = 'connecting';

export const isStopping = () => !!pending;
export const dropConfirmation = () => (confirmation = null);

export function stop() {
  sessionStorage.removeItem('stopRefusedAt');
  if (pending) return send(pending); // pressing again retries at once
  const press = { since: Date.now(), id: newId() };
  sendUntilConfirmed(press); // send before storing, because storing may throw
  sessionStorage.setItem('stop', JSON.stringify(press)); // so that it outlives a reload
}

/** Resolves once the page has no STOP left to resend. The stored copy is removed at once. */
export async function finishStopForSignOut() {
  sessionStorage.removeItem('stop');
  while (pending && !pending.isKeptByBridge) await sleep(100);
  clearPending();
}

function clearPending() {
  pending = null;
  sessionStorage.removeItem('stop');
}

async function sendUntilConfirmed({ since, id }) {
  const press = (pending = { since, id, token: currentToken() });
  confirmation = null;
  for (let timeoutMs = FIRST_TRY_MS; pending === press; timeoutMs = Math.min(2 * timeoutMs, LONGEST_TRY_MS)) {
    await Promise.all([send(press, timeoutMs), sleep(RETRY_MS)]);
  }
}

async function send(press, timeoutMs = FIRST_TRY_MS) {
  const request = { body: { reason: REASON, stop_id: press.id }, timeoutMs, token: press.token };
  const error = await call('api/stop', request).then(() => null, (caught) => caught);
  if (pending !== press) return;
  if (!error) {
    confirmation = { at: performance.now(), link };
    clearPending();
  } else if (error.status === 401 || (!press.token && !byId('login').hidden)) {
    clearPending();
    sessionStorage.setItem('stopRefusedAt', Date.now()); // an expired token reloads the page
  } else {
    press.isKeptByBridge ||= error.kept;
    press.problem = error.kept ? 'the safety gate does not answer' : error.message;
  }
}

/** `currentLink` says what the page knows of the robot, such as 'state', 'withheld' or 'lost'. */
export function showStop(currentLink) {
  link = currentLink;
  const waitedMs = pending && Date.now() - pending.since;
  const isLate = pending?.problem || waitedMs > 1000;
  const late = `STOP is NOT confirmed after ${duration(waitedMs)}: ${pending?.problem ?? 'no answer yet'}. Still trying; ${HARDWARE_STOP_ADVICE}`;
  const wasRefused = Date.now() - Number(sessionStorage.getItem('stopRefusedAt')) < NOTICE_MS;
  const refused = wasRefused ? `STOP was NOT sent, since nobody was signed in. Sign in and press it again, or ${HARDWARE_STOP_ADVICE}` : '';
  setText('pending', pending ? (isLate ? late : 'Stopping…') : refused);

  // The confirmation is only for a user who cannot see the robot's state. It is discarded when the link
  // changes, because the stop may have been cleared since.
  const isHiddenState = ['stopOnly', 'withheld', 'lost'].includes(link);
  if (confirmation?.link === 'connecting' && link !== 'lost') confirmation.link = link;
  if (confirmation?.link !== link || performance.now() - confirmation.at > NOTICE_MS) confirmation = null;
  setText('confirmed', confirmation && isHiddenState ? 'The robot confirmed the stop.' : '');
}

byId('stop').onclick = stop;
// Esc sends a stop, with two exceptions. In the confirmation dialog, the robot is already stopped and Esc
// only closes the dialog. In the token box, Esc closes a password manager's list.
addEventListener('keydown', ({ key, repeat, target }) => {
  const isTyping = target === byId('token') && !byId('login').hidden;
  if (key === 'Escape' && !repeat && !byId('confirm').open && !isTyping) stop();
});
// Closing the tab would end the retries, so the browser asks first.
addEventListener('beforeunload', (event) => pending && event.preventDefault());

const pressBeforeReload = JSON.parse(sessionStorage.getItem('stop'));
if (pressBeforeReload) sendUntilConfirmed(pressBeforeReload);
