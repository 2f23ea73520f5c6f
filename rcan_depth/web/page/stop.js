// STOP. It is sent until the gate has confirmed it, also after a reload.

import { call, hasToken, newId, sleep } from './bridge.js';
import { byId, setText } from './dom.js';
import { duration } from './words.js';

export const REASON = 'from the operator page';
const RETRY_MS = 500;
const FIRST_TRY_MS = 3000;
const LONGEST_TRY_MS = 10000;
const NOTICE_MS = 15000;
const OWN_STOP = "use the robot's own emergency stop.";

let pending = null;
let confirmedAt = -Infinity;
let turnedAwayAt = -Infinity;

export const isStopping = () => !!pending;

function keep(press) {
  pending = press;
  if (press) sessionStorage.setItem('stop', JSON.stringify(press));
  else sessionStorage.removeItem('stop');
}

export function stop() {
  turnedAwayAt = -Infinity;
  if (pending) return send(pending); // a further press is one more try, at once
  const press = { since: Date.now(), id: newId(), hadToken: hasToken() };
  pending = press;
  sendUntilConfirmed(press); // first, in case the browser refuses to store it
  keep(press);
}

async function sendUntilConfirmed(press) {
  for (let timeoutMs = FIRST_TRY_MS; pending === press; timeoutMs = Math.min(2 * timeoutMs, LONGEST_TRY_MS)) {
    await Promise.all([send(press, timeoutMs), sleep(RETRY_MS)]);
  }
}

async function send(press, timeoutMs = FIRST_TRY_MS) {
  const error = await call('api/stop', { body: { reason: REASON, stop_id: press.id }, timeoutMs }).then(() => null, (caught) => caught);
  if (pending !== press) return;
  if (!error) {
    confirmedAt = performance.now();
    keep(null);
  } else if (!press.hadToken && (error.status === 401 || !byId('login').hidden)) {
    // It would otherwise wait, perhaps for hours, and go out in the name of whoever signs in.
    turnedAwayAt = performance.now();
    keep(null);
  } else {
    press.problem = error.kept ? 'the safety gate does not answer' : error.message;
  }
}

export function showStop(telemetry) {
  const waitedMs = pending && Date.now() - pending.since;
  const isLate = pending?.problem || waitedMs > 1000;
  const late = `STOP is NOT confirmed after ${duration(waitedMs)}: ${pending?.problem ?? 'no answer yet'}. Still trying; ${OWN_STOP}`;
  const wasTurnedAway = performance.now() - turnedAwayAt < NOTICE_MS;
  const turnedAway = wasTurnedAway ? `STOP was NOT sent, since nobody was signed in. Sign in and press it again, or ${OWN_STOP}` : '';
  setText('pending', pending ? (isLate ? late : 'Stopping…') : turnedAway);
  const isUnseen = !pending && !wasTurnedAway && !telemetry?.stops && performance.now() - confirmedAt < NOTICE_MS;
  setText('confirmed', isUnseen ? 'The robot confirmed the stop.' : '');
}

byId('stop').onclick = stop;
// In the dialog, which is open only while the robot is held, Esc means "keep it stopped" and no more.
// In the token box it closes a password manager's list.
addEventListener('keydown', ({ key, repeat, target }) => {
  const isTyping = target === byId('token') && !byId('login').hidden;
  if (key === 'Escape' && !repeat && !byId('confirm').open && !isTyping) stop();
});

pending = JSON.parse(sessionStorage.getItem('stop'));
if (pending) sendUntilConfirmed(pending);
