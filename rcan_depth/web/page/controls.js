// The Clear, Resume and Forget buttons. Each opens a confirmation dialog. A confirmation applies only to the
// stops that the dialog showed.

import { drawAbove } from './above.js';
import { call, newId, sleep } from './bridge.js';
import { byId, element, setText } from './dom.js';
import { OLD_MS, current } from './link.js';
import { stopRow } from './state.js';
import { REASON, dropConfirmation, isStopping, stop } from './stop.js';
import { isMoving, whereabouts, withoutParameters } from './words.js';

const RELEASE_WINDOW_MS = 3000;
const ANSWER_SHOWN_MS = 15000;
const SAME_SPOT_M = 0.3;
const CLOSE_VIEW_M = 2.4;
const RELEASES = {
  clear: {
    kind: 'estop', title: 'Clear the emergency stop?', yes: 'Yes, release', doing: 'Clearing…', failure: 'Not cleared',
    path: 'api/estop/clear', fields: () => ({}),
  },
  resume: {
    kind: 'stop', title: 'End the STOP?', yes: 'Yes, release', doing: 'Resuming…', failure: 'Not resumed',
    path: 'api/safety/rcan', fields: (seenMs) => ({ safety_event: 'RESUME', message_id: newId(), timestamp_ms: seenMs }),
  },
  forget: {
    title: 'Forget the obstacle?', yes: 'Yes, forget it', doing: 'Forgetting…', failure: 'Not forgotten',
    done: 'The obstacle is forgotten. The robot no longer avoids that spot.',
    path: 'api/memory/forget', fields: () => ({}),
  },
};

/** The user's permission to release, and the link settings of the state stream. main.js updates both. */
export const rights = { mayRelease: false, stateLink: {} };

let question = null;
let isReleasing = false;
let answer = { text: '', until: 0 };
let shown = null;
let above = { at: -Infinity };

const say = (text, forMs = ANSWER_SHOWN_MS) => (answer = { text, until: performance.now() + forMs });
const canForget = (telemetry) => !!telemetry?.can_forget && !telemetry.stops.length && !isMoving(telemetry.allowed);
const spotOf = (telemetry) => (canForget(telemetry) ? (telemetry.limit ?? null) : null);

export const noteAbove = (view) => (above = { view, at: performance.now() });

function matchesQuestion(telemetry) {
  const [then, now] = [question.spot, spotOf(telemetry)];
  const isSameSpot = !then || (now && Math.hypot(now.x_m - then.x_m, now.y_m - then.y_m) < SAME_SPOT_M);
  if (question.action === 'forget' && !canForget(telemetry)) return false;
  return isSameSpot && question.stops === JSON.stringify(telemetry?.stops);
}

async function release(action, seenMs) {
  const { delay_s: delay = 0, jitter_s: jitter = 0 } = rights.stateLink;
  const windowMs = RELEASE_WINDOW_MS + (delay + jitter) * 1000;
  const expired = sleep(windowMs);
  const { path, fields, doing, done = '', failure } = RELEASES[action];
  isReleasing = true;
  dropConfirmation();
  say(doing, Infinity);
  try {
    await call(path, { body: { reason: REASON, seen_ms: seenMs, ...fields(seenMs) }, timeoutMs: windowMs + 1000 });
    say(done);
  } catch (error) {
    // With no answer, the request may still be in transit. Wait until it has expired.
    if (!error.status) await expired;
    const isRefusal = error.status && error.status !== 503;
    say(isRefusal ? `${failure}: ${withoutParameters(error.message)}.` : 'The robot did not confirm this. The request has expired, and will not act later.');
  }
  isReleasing = false;
}

function ask(action) {
  const { kind, title, yes } = RELEASES[action];
  const stops = shown.stops ?? [];
  const ended = stops.filter((each) => each.kind === kind);
  const spot = action === 'forget' ? spotOf(shown) : null;
  const subject = spot ? `The robot saw something ${whereabouts(spot)}, and its sensors cannot tell now whether it is still there.` : shown.explanation;
  const other = kind === 'estop' ? 'a STOP' : 'the emergency stop';
  const rest = ended.length < stops.length ? `The robot stays stopped, since ${other} is also in force.` : 'The robot may move at once.';
  setText('confirm-title', title);
  byId('confirm-reason').replaceChildren(...(ended.length ? ended.map(stopRow) : [element('li', {}, subject)]));
  byId('confirm-warning').hidden = action !== 'forget';
  setText('confirm-rest', action === 'forget' ? `All other remembered obstacles are forgotten too. Drops are kept. ${rest}` : rest);
  setText('confirm-yes', yes);
  question = { action, spot, stops: JSON.stringify(shown.stops) };
  byId('confirm').showModal();
  showSpot();
}

function showSpot() {
  const { spot } = question;
  const canvas = byId('confirm-spot');
  canvas.hidden = !spot || performance.now() - above.at > OLD_MS;
  if (!canvas.hidden) drawAbove(canvas, { ...above.view, limit: { cause: 'memory', x: spot.x_m, y: spot.y_m } }, CLOSE_VIEW_M);
}

function withdrawQuestion(telemetry) {
  byId('confirm').close();
  let what = '';
  if (telemetry?.stops?.length) what = 'The stops have';
  else if (question.action === 'forget') what = 'What holds the robot has';
  say(what ? `${what} changed. Look again before you release the robot.` : '');
}

export function showControls(telemetry) {
  shown = telemetry;
  if (byId('confirm').open) {
    if (matchesQuestion(telemetry)) showSpot();
    else withdrawQuestion(telemetry);
  }
  const isInForce = (kind) => telemetry?.stops?.some((each) => each.kind === kind);
  // If the state stream is kept local, the page cannot see an e-stop, so always offer Clear.
  const isWithheld = telemetry?.gate_heard && rights.stateLink.local;
  const isOffered = { clear: isInForce('estop') || isWithheld, resume: isInForce('stop'), forget: canForget(telemetry) };
  for (const action in RELEASES) {
    byId(action).hidden = !(rights.mayRelease && isOffered[action]);
    byId(action).disabled = isReleasing || isStopping();
  }
  if (isStopping() && !isReleasing) say('');
  setText('answer', performance.now() < answer.until ? answer.text : '');
}

for (const action in RELEASES) byId(action).onclick = () => ask(action);
byId('confirm').onsubmit = ({ submitter }) => {
  if (submitter.value === 'stop') stop();
  if (submitter.value !== 'yes') return;
  const { telemetry } = current();
  if (telemetry && matchesQuestion(telemetry)) release(question.action, telemetry.ts);
  else withdrawQuestion(telemetry);
};
