// Shows whether the robot is moving, and what limits it.

import { byId, element, setRows, setText } from './dom.js';
import { OLD_MS } from './link.js';
import { STOP_NAMES, byWhom, clock, duration, headline, isMoving, isRolling, sentence, speedOf, stopReason } from './words.js';

const HEADLINE_HOLD_MS = 1200;
const REST_MS = 600;
const URGENT_RANK = 5;
const DEGREES = 180 / Math.PI;

let shown = { rank: URGENT_RANK };
let lastAccurateAt = -Infinity;
let movedAt = -Infinity;
const fullScale = { linear: 0.5, angular: 45 };

export function stopRow({ kind, principal, reason, since_ms: since, count, last_ms: last }) {
  const origin = element('span', { className: 'quiet' }, `${byWhom(principal)} at ${clock(since)}`);
  const repeats = count > 1 && element('b', { className: 'repeats' }, `${count} times, last at ${clock(last)}`);
  return element('li', {}, element('b', { className: `tag ${kind}` }, STOP_NAMES[kind]), stopReason(principal, reason), ' ', origin, ' ', repeats);
}

/** `telemetry` is null while none arrives. `why` then gives an expected reason, such as being signed out. */
export function showState(telemetry, lagMs, why) {
  const [link, linkText] = linkOf(telemetry, lagMs, why);
  document.body.dataset.link = link;
  setText('connection', linkText);

  const now = performance.now();
  if (isMoving(telemetry?.allowed) || isRolling(telemetry?.pose)) movedAt = now;
  const isUnderWay = now - movedAt < REST_MS;
  const wanted = headlineOf(telemetry, why, isUnderWay);
  // A more serious headline appears at once. A less serious one waits, so that the text does not flicker.
  const isSame = wanted.text === shown.text;
  const isContradicted = shown.isAtRest && isUnderWay;
  if (isSame || isContradicted || wanted.rank > shown.rank || shown.rank >= URGENT_RANK || now - lastAccurateAt > HEADLINE_HOLD_MS) {
    const isSettled = isSame && wanted.rank < URGENT_RANK && now - shown.at < HEADLINE_HOLD_MS;
    if (!isSettled) shown = { ...wanted, at: now };
    lastAccurateAt = now;
  }
  byId('gate').dataset.tone = shown.tone;
  setText('state', shown.text);
  setText('reason', sentence(shown.reason));

  const stops = telemetry?.stops ?? [];
  setRows('standing', stops, stopRow);
  byId('reason').hidden = stops.length > 0;
  let since = shown.rank >= 3 ? shown.since : null;
  if (stops.length) since = Math.min(...stops.map((stop) => stop.since_ms));
  let note = '';
  if (link === 'old') note = `as of ${duration(lagMs)} ago`;
  else if (since && telemetry) note = `for ${duration(telemetry.ts - since)}`;
  setText('since', note);

  const { asked, allowed, pose } = telemetry ?? {};
  showGauge('linear', asked && speedOf(asked), allowed && speedOf(allowed), pose?.linear_mps, 2);
  const turn = (velocity) => velocity && Math.abs(velocity.yaw) * DEGREES;
  showGauge('angular', turn(asked), turn(allowed), pose ? pose.angular_radps * DEGREES : null, 0);
}

function linkOf(telemetry, lagMs, why) {
  if (!telemetry) return ['none', why?.link ?? 'No connection'];
  if (!telemetry.gate_heard) return ['alarm', 'Gate silent'];
  if (lagMs > OLD_MS) return ['old', `Old: ${duration(lagMs)} behind`];
  return telemetry.state === 'unknown' ? ['old', 'State withheld'] : ['live', 'Live'];
}

function headlineOf(telemetry, why, isUnderWay) {
  const urgent = { rank: URGENT_RANK + 1 };
  if (!telemetry && why) return { ...urgent, tone: 'quiet', ...why };
  if (!telemetry) {
    return { ...urgent, tone: 'alarm', text: 'No connection', reason: 'No data is arriving from the robot. It may be moving.' };
  }
  if (!telemetry.gate_heard) {
    const reason = 'Nothing is guarding the robot, and it may be moving. Use its own emergency stop.';
    return { ...urgent, tone: 'alarm', text: 'The safety gate is silent', reason };
  }
  if (telemetry.state === 'unknown') {
    return { ...urgent, tone: 'quiet', text: 'Unknown', reason: `${telemetry.reason}. The robot may be moving.` };
  }
  return { reason: telemetry.explanation, since: telemetry.since_ms, ...headline(telemetry, isUnderWay) };
}

function showGauge(id, asked, allowed, measured, digits) {
  const gauge = byId(id);
  const isKnown = Number.isFinite(asked) && Number.isFinite(allowed);
  if (isKnown) fullScale[id] = Math.max(fullScale[id] * 0.999, asked, id === 'linear' ? 0.5 : 45);
  const figure = (value) => Math.abs(value).toFixed(digits);
  setText(gauge.querySelector('b'), isKnown ? figure(allowed) : '–');
  const notes = [isKnown && `asked ${figure(asked)}`, Number.isFinite(measured) && `actual ${figure(measured)}`];
  setText(gauge.querySelector('span'), notes.filter(Boolean).join(' · '));
  gauge.dataset.cut = isKnown && allowed < asked * 0.98;
  gauge.style.setProperty('--asked', `${isKnown ? (100 * asked) / fullScale[id] : 0}%`);
  gauge.style.setProperty('--fill', `${isKnown ? Math.min(100, (100 * allowed) / fullScale[id]) : 0}%`);
}
