// Shows the three zones, and plots their last half minute. Time without data stays blank.

import { byId, penOf, setText } from './dom.js';

const ZONES = ['left', 'center', 'right'];
const SPAN_MS = 30000;
const PLOT_MS = 250;
const GAP_MS = 1000;
const FULL_SCALE_CM = 400;

const samples = [];
let plottedAt = -Infinity;

/** A square-root scale, which gives most room to what is near. */
const scaled = (cm) => Math.sqrt(Math.min(cm / FULL_SCALE_CM, 1));

export function remember(obstacles) {
  const now = performance.now();
  samples.push({ at: now, obstacles });
  while (now - samples[0].at > SPAN_MS) samples.shift();
}

export function showZones(telemetry, isOld) {
  const obstacles = telemetry?.obstacles;
  const thresholdCm = Math.round((telemetry?.threshold_m ?? 0) * 1000) / 10;
  // Without the gate's threshold, no distance may look safe.
  byId('zones').classList.toggle('old', isOld || !obstacles || !thresholdCm);
  byId('zones').style.setProperty('--threshold', `${scaled(thresholdCm) * 100}%`);
  setText('threshold', thresholdCm ? `The last 30 s. Red marks the ${thresholdCm} cm threshold.` : 'The last 30 s.');
  for (const name of ZONES) {
    const zone = byId(name);
    const cm = obstacles?.[`${name}_cm`] ?? null;
    let look = cm < 2 * thresholdCm ? 'near' : 'clear';
    if (telemetry?.blind.includes(name)) look = 'blind';
    if (cm !== null && cm < thresholdCm) look = 'stop';
    zone.dataset.look = look;
    setText(zone.querySelector('b'), obstacles ? (look === 'blind' ? 'blind' : `${cm} cm`) : 'no data');
    zone.style.setProperty('--fill', `${look === 'blind' ? 0 : scaled(cm ?? 0) * 100}%`);
  }
  if (performance.now() - plottedAt > PLOT_MS) plot(thresholdCm);
}

function plot(thresholdCm) {
  plottedAt = performance.now();
  const { pen, width, height, color } = penOf(byId('history'));
  const y = (cm) => height - 2 - scaled(cm) * (height - 4);

  for (const cm of [100, 300]) {
    pen.fillStyle = color('line');
    pen.fillRect(0, y(cm), width, 1);
    pen.fillStyle = color('quiet');
    pen.fillText(`${cm / 100} m`, 0, y(cm) + 12);
  }
  pen.fillStyle = color('bad');
  if (thresholdCm) pen.fillRect(0, y(thresholdCm), width, 1.5);

  pen.lineWidth = 1.5;
  for (const zone of ZONES) {
    pen.strokeStyle = color(zone);
    pen.beginPath();
    let drawnAt = -Infinity;
    for (const { at, obstacles } of samples) {
      const cm = obstacles?.[`${zone}_cm`] ?? null;
      const x = width * (1 - (performance.now() - at) / SPAN_MS);
      if (cm !== null) pen[at - drawnAt < GAP_MS ? 'lineTo' : 'moveTo'](x, y(cm));
      drawnAt = cm === null ? -Infinity : at;
    }
    pen.stroke();
  }
}
