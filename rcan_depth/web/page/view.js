// Puts data on the page, always as text and never as markup.

import { ZONES, draw, scaled } from './history.js';

export const byId = (id) => document.getElementById(id);

const STATE_WORDS = {
  running: 'Free to move',
  limited: 'Limited',
  stopped: 'Stopped',
  estop: 'Emergency stop',
};
const CAUSE_WORDS = {
  braking: 'Braking',
  blind: 'Partly blind',
  memory: 'Held by a remembered obstacle',
  retreat: 'Backing away',
  creep: 'Creeping',
  protective: 'Stopped for an obstacle',
  stale: 'Stopped: no depth',
};

function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

/** Leaves unchanged text alone, so that a screen reader does not repeat it. */
export function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

/** `telemetry` is null while the robot is not heard. */
export function showGate(telemetry) {
  const { state = 'unknown', cause, reason, since_ms: since, ts } = telemetry ?? {};
  document.body.classList.toggle('offline', !telemetry);
  setText('connection', telemetry ? 'Live' : 'No connection, retrying');
  byId('gate').dataset.state = state;
  setText('state', CAUSE_WORDS[cause] ?? STATE_WORDS[state] ?? 'Unknown');
  setText('reason', reason ?? 'The robot is not being heard. It may be moving.');
  setText('since', since ? `for ${duration(ts - since)}` : '');
  // With the state kept from the page, the gate still decides whether a clear is due.
  const mayBeHeld = state === 'estop' || cause === 'memory' || (telemetry && state === 'unknown');
  byId('clear').disabled = !mayBeHeld;
  byId('resume').hidden = cause !== 'stop';
}

export function showZones(telemetry) {
  const obstacles = telemetry?.obstacles;
  const thresholdCm = Math.round((telemetry?.threshold_m ?? 0) * 1000) / 10;
  byId('zones').classList.toggle('old', !obstacles);
  byId('zones').style.setProperty('--threshold', `${scaled(thresholdCm) * 100}%`);
  setText('threshold', thresholdCm ? `The last 30 s. Red marks the ${thresholdCm} cm threshold.` : '');
  for (const name of ZONES) {
    const zone = byId(name);
    const cm = obstacles?.[`${name}_cm`] ?? null;
    let look = cm < 2 * thresholdCm ? 'near' : 'clear';
    if (telemetry?.blind.includes(name)) look = 'blind';
    if (cm !== null && cm < thresholdCm) look = 'stop';
    zone.dataset.look = look;
    zone.querySelector('b').textContent = obstacles ? (look === 'blind' ? 'blind' : `${cm} cm`) : 'no data';
    zone.style.setProperty('--fill', `${look === 'blind' ? 0 : scaled(cm ?? 0) * 100}%`);
  }
  draw(byId('history'), thresholdCm);
}

export function showPictureAge(ageMs, isOld) {
  byId('view').classList.toggle('old', isOld);
  setText('view-age', Number.isFinite(ageMs) ? `Picture is ${duration(ageMs)} old` : 'No picture');
}

export function showStatus(status) {
  document.title = status.robot_name;
  setText('name', status.robot_name);
  setText('ruri', status.ruri);

  const rows = Object.entries(status.diagnostics).map(([node, { level, message, values }]) => {
    const row = element('li', values.rate_hz ? `${message} (${values.rate_hz} Hz)` : message);
    row.dataset.level = level;
    row.prepend(element('b', node));
    return row;
  });
  byId('diagnostics').replaceChildren(...rows);

  const scale = status.diagnostics.depth_zones?.values ?? {};
  const [near, far] = [Number(scale.overlay_near_m), Number(scale.overlay_far_m)];
  const stops = far ? [0, 0.25, 0.5, 0.75, 1].map((share) => near + share * (far - near)) : [];
  byId('legend-labels').replaceChildren(...stops.map((m) => element('span', `${m.toFixed(1)} m`)));

  const shaped = Object.entries(status.streams).map(([name, link]) => `${name}: ${describe(link)}`);
  byId('streams').hidden = shaped.length === 0;
  setText('streams', `Altered on the way to this page. ${shaped.join('; ')}`);
}

export function showAudit(entries) {
  const rows = entries.reverse().map((record) => {
    const who = record.principal === 'safety_gate' ? '' : ` (${record.principal})`;
    const event = record.event.replaceAll('_', ' ') + (record.outcome === 'blocked' ? ' refused' : '');
    const row = element('li', `${record.reason}${who}`);
    const time = new Date(record.timestamp_ms).toLocaleTimeString([], { hourCycle: 'h23' });
    row.prepend(element('time', time), element('b', event));
    return row;
  });
  byId('audit').replaceChildren(...rows);
}

function describe(link) {
  if (link.local) return 'kept local';
  return [
    link.bandwidth_kbps && `${link.bandwidth_kbps} kbit/s`,
    link.delay_s && `${link.delay_s} s delay`,
    link.jitter_s && `${link.jitter_s} s jitter`,
    link.loss && `${Math.round(link.loss * 100)}% loss`,
  ].filter(Boolean).join(', ');
}

function duration(ms) {
  const seconds = Math.max(0, Math.round(ms / 1000));
  return seconds < 120 ? `${seconds} s` : `${Math.round(seconds / 60)} min`;
}
