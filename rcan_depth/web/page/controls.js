// STOP, and the two ways of releasing the robot.

import { call, newId, sleep } from './bridge.js';
import { byId, element, setText } from './dom.js';
import { current } from './link.js';
import { stopRow } from './state.js';
import { duration, isMoving } from './words.js';

const REASON = 'from the operator page';
const RETRY_MS = 500;
const FIRST_TRY_MS = 3000;
const LONGEST_TRY_MS = 10000;
const RELEASE_WINDOW_MS = 3000;
const ANSWER_SHOWN_MS = 15000;
const RELEASES = {
  clear: { kind: 'estop', title: 'Clear the emergency stop?', doing: 'Clearing…', failure: 'Not cleared' },
  resume: { kind: 'stop', title: 'End the STOP?', doing: 'Resuming…', failure: 'Not resumed' },
};

/** What the caller may do, and the state stream's link. main.js keeps these up to date. */
export const rights = { mayRelease: false, stateLink: {} };

let pending = null;
let confirmedAt = -Infinity;
let confirming = null;
let isReleasing = false;
let answer = { text: '', until: 0 };
let shown = null;

const standingOf = (telemetry) => JSON.stringify(telemetry?.stops);
const say = (text, forMs = ANSWER_SHOWN_MS) => (answer = { text, until: performance.now() + forMs });

/** Sends a stop again and again, under one id, until the gate has confirmed it. */
async function stop() {
  const isRepeat = !!pending; // a further press is one more try, at once
  const own = (pending ??= { since: performance.now(), id: newId() });
  const body = { reason: REASON, stop_id: own.id };
  say('');
  for (let timeoutMs = FIRST_TRY_MS; pending === own; timeoutMs = Math.min(2 * timeoutMs, LONGEST_TRY_MS)) {
    try {
      await call('api/stop', { body, timeoutMs });
      if (pending === own) [pending, confirmedAt] = [null, performance.now()];
    } catch (error) {
      if (isRepeat) return;
      own.problem = error.kept ? 'the safety gate does not answer' : error.message;
      await sleep(RETRY_MS);
    }
  }
}

async function release(action, seenMs) {
  const { delay_s: delay = 0, jitter_s: jitter = 0 } = rights.stateLink;
  const windowMs = RELEASE_WINDOW_MS + (delay + jitter) * 1000;
  const expired = sleep(windowMs);
  const resume = { safety_event: 'RESUME', message_id: newId(), timestamp_ms: seenMs };
  const [path, fields] = action === 'clear' ? ['api/estop/clear', {}] : ['api/safety/rcan', resume];
  const { doing, failure } = RELEASES[action];
  isReleasing = true;
  say(doing, Infinity);
  try {
    await call(path, { body: { reason: REASON, seen_ms: seenMs, ...fields }, timeoutMs: windowMs + 1000 });
    say('');
  } catch (error) {
    // Without an answer the request may still be on its way, until it is too late to be obeyed.
    if (!error.status) await expired;
    const isRefusal = error.status && error.status !== 503;
    say(isRefusal ? `${failure}: ${error.message}.` : 'The robot did not confirm this. The request has expired, and will not act later.');
  }
  isReleasing = false;
}

function confirmRelease(action) {
  const { kind, title } = RELEASES[action];
  const stops = shown.stops ?? [];
  const ended = stops.filter((each) => each.kind === kind);
  const isMemory = shown.cause === 'memory' && !stops.length;
  setText('confirm-title', isMemory ? 'Forget the remembered obstacles?' : title);
  byId('confirm-reason').replaceChildren(...(ended.length ? ended.map(stopRow) : [element('li', {}, shown.reason)]));
  const other = kind === 'estop' ? 'a STOP' : 'the emergency stop';
  setText('confirm-rest', ended.length < stops.length ? `The robot stays stopped, since ${other} also stands.` : 'The robot may move at once.');
  confirming = { action, standing: standingOf(shown) };
  byId('confirm').showModal();
}

export function showControls(telemetry) {
  shown = telemetry;
  // A Yes is for the stops that were shown, and for no other.
  if (byId('confirm').open && confirming.standing !== standingOf(telemetry)) {
    byId('confirm').close();
    say(telemetry?.stops?.length ? 'The stops have changed. Look again before you release the robot.' : '');
  }
  const stands = (kind) => telemetry?.stops?.some((each) => each.kind === kind);
  // With the state kept from the page, the gate still decides whether a clear is due.
  const mayBeHeld = (telemetry?.cause === 'memory' && !isMoving(telemetry.allowed)) || (telemetry?.gate_heard && rights.stateLink.local);
  for (const [action, { kind }] of Object.entries(RELEASES)) {
    byId(action).hidden = !(rights.mayRelease && (stands(kind) || (action === 'clear' && mayBeHeld)));
    byId(action).disabled = isReleasing || !!pending;
  }
  setText('answer', performance.now() < answer.until ? answer.text : '');

  const waitedMs = pending && performance.now() - pending.since;
  const isLate = pending?.problem || waitedMs > 1000;
  const late = `STOP is NOT confirmed after ${duration(waitedMs)}: ${pending?.problem ?? 'no answer yet'}. Still trying; use the robot's own emergency stop.`;
  setText('pending', pending ? (isLate ? late : 'Stopping…') : '');
  const isUnseen = !pending && !telemetry?.stops && performance.now() - confirmedAt < ANSWER_SHOWN_MS;
  setText('confirmed', isUnseen ? 'The robot confirmed the stop.' : '');
}

byId('stop').onclick = stop;
for (const action in RELEASES) byId(action).onclick = () => confirmRelease(action);
byId('confirm').onsubmit = ({ submitter }) => {
  if (submitter.value === 'stop') stop();
  const { telemetry } = current();
  if (submitter.value === 'yes' && confirming.standing === standingOf(telemetry)) release(confirming.action, telemetry.ts);
};
// In the dialog, which is open only while the robot is held, Esc means "keep it stopped" and no more.
addEventListener('keydown', (event) => event.key === 'Escape' && !event.repeat && !byId('confirm').open && stop());
