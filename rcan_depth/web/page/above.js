// Draws the gate's surroundings from above, with the robot facing up.

import { penOf } from './dom.js';
import { LABEL_PADDING_PX, placeLabels } from './labels.js';
import { placeName } from './words.js';

const SHORTEST_VIEW_M = 4.4;
const ROBOT_AT = 0.68; // of the height, from the top
const POSE_STEPS = 4;
const OCCUPIED_COLORS = { stop: 'bad', limit: 'care', report: 'moving' };

export function drawAbove(canvas, { footprint, sensors, fields = [], seen, remembered, drops, moving, path, asked_path: askedPath = [], limit }, viewM = SHORTEST_VIEW_M) {
  const { pen, width, height, color } = penOf(canvas);
  const reach = Math.max(...footprint.map((corner) => Math.hypot(...corner)));
  const scale = Math.min(height, width * 1.2) / Math.max(viewM, 9 * reach);
  const at = ([x, y]) => [width / 2 - y * scale, height * ROBOT_AT - x * scale];

  const outline = (corners) => {
    corners.forEach((corner, index) => pen[index ? 'lineTo' : 'moveTo'](...at(corner)));
    pen.closePath();
  };
  const circle = (centre, radiusPx) => {
    const [x, y] = at(centre);
    pen.moveTo(x + radiusPx, y);
    pen.arc(x, y, radiusPx, 0, 2 * Math.PI);
  };
  const paint = (name, { fill = 0, stroke = 0, lineWidth = 1 }, trace) => {
    pen.beginPath();
    trace();
    Object.assign(pen, { fillStyle: color(name), strokeStyle: color(name), lineWidth, lineJoin: 'round' });
    pen.globalAlpha = fill;
    if (fill) pen.fill();
    pen.globalAlpha = stroke;
    if (stroke) pen.stroke();
    pen.globalAlpha = 1;
  };
  const label = (text, name, [x, y]) => {
    const half = pen.measureText(text).width / 2 + 7;
    const centre = Math.min(Math.max(x, half), width - half);
    const middle = Math.min(Math.max(y, 12), height - 12);
    paint(name, { fill: 1 }, () => pen.roundRect(centre - half, middle - 10, 2 * half, 20, 5));
    Object.assign(pen, { fillStyle: color('page'), textAlign: 'center', textBaseline: 'middle' });
    pen.fillText(text, centre, middle + 1);
  };

  for (let metres = 1; metres * scale < Math.max(width, height); metres += 1) {
    paint('line', { stroke: 0.7 }, () => circle([0, 0], metres * scale));
    pen.fillStyle = color('quiet');
    const [x, y] = at([0, metres]);
    pen.fillText(`${metres} m`, x + 4, y + 4);
  }
  for (const { fresh, view } of sensors) {
    paint(fresh ? 'sensor' : 'bad', { fill: 0.09, stroke: fresh ? 0.22 : 0.8 }, () => outline(view));
  }
  const fieldLabels = [];
  for (const { name, action, occupied, outline: corners } of fields) {
    const tone = occupied ? OCCUPIED_COLORS[action] : 'quiet';
    pen.setLineDash(action === 'ignore' ? [2, 3] : [7, 4]);
    paint(tone, { fill: occupied ? 0.14 : 0, stroke: 1, lineWidth: occupied ? 2 : 1 }, () => outline(corners));
    pen.setLineDash([]);
    fieldLabels.push({ text: action === 'ignore' ? `${name} (ignored)` : name, tone, corners: corners.map(at) });
  }
  // All the poses are filled as one shape, so that where they overlap it is no darker.
  paint(limit ? 'care' : 'path', { fill: 0.4 }, () => {
    for (const pose of interpolatePoses(path)) outline(footprint.map((corner) => toParentFrame(corner, pose)));
  });
  if (askedPath.length) {
    pen.setLineDash([4, 3]);
    paint('text', { stroke: 0.8 }, () => {
      askedPath.forEach((pose) => pen.lineTo(...at(pose)));
      outline(footprint.map((corner) => toParentFrame(corner, askedPath.at(-1))));
    });
    pen.setLineDash([]);
  }
  for (const [name, points, radiusPx] of [['remembered', remembered, 2.2], ['seen', seen, 2], ['drop', drops, 3]]) {
    paint(name, { fill: 0.95 }, () => points.forEach((point) => circle(point, radiusPx)));
  }
  for (const { x, y, vx, vy, radius } of moving) {
    paint('moving', { fill: 0.25, stroke: 1, lineWidth: 2 }, () => {
      circle([x, y], Math.max(radius * scale, 6));
      outline([[x, y], [x + vx, y + vy]]);
      const tip = [x + vx, y + vy, Math.atan2(vy, vx)];
      outline([[0, 0], [-0.1, 0.05], [-0.1, -0.05]].map((corner) => toParentFrame(corner, tip)));
    });
  }
  paint('card', { fill: 1 }, () => outline(footprint));
  paint('text', { fill: 0.15, stroke: 1, lineWidth: 2 }, () => outline(footprint));
  const nose = reach * 0.3;
  paint('text', { fill: 1 }, () => outline([[nose, 0], [-nose / 2, nose * 0.7], [0, 0], [-nose / 2, -nose * 0.7]]));

  for (const { text, tone, box } of placeLabels(fieldLabels, (text) => pen.measureText(text).width, width, height)) {
    paint('screen', { fill: 0.75 }, () => pen.roundRect(box.x, box.y, box.width, box.height, 3));
    Object.assign(pen, { fillStyle: color(tone), textBaseline: 'middle' });
    pen.fillText(text, box.x + LABEL_PADDING_PX, box.y + box.height / 2);
  }

  pen.font = '600 12px system-ui, sans-serif';
  if (Number.isFinite(limit?.x)) {
    const place = [limit.x, limit.y];
    paint('limit', { fill: 0.25, stroke: 1, lineWidth: 2.5 }, () => circle(place, 11));
    const [x, y] = at(place);
    label(placeName(limit.cause), 'limit', [x, y + (limit.x < 0 ? 27 : -27)]);
  }
  sensors.map(sensorNote).filter(Boolean).forEach(([text, color], row) => {
    label(text, color, [width / 2, 60 + 24 * row]);
  });
}

/** Returns the label and colour for a sensor that is off, stale or triggered, or else null. */
function sensorNote({ name, fresh, enabled, triggered }) {
  if (enabled === false) return [`${name} is switched off`, 'sensor'];
  if (!fresh) return [`No data from ${name}`, 'bad'];
  return triggered ? [`${name} is triggered`, 'limit'] : null;
}

function toParentFrame([x, y], [originX, originY, heading]) {
  const [cos, sin] = [Math.cos(heading), Math.sin(heading)];
  return [originX + x * cos - y * sin, originY + x * sin + y * cos];
}

/** Fills in poses between those of the path, so that the area swept has a smooth edge. */
function* interpolatePoses(path) {
  for (const [index, to] of path.entries()) {
    const from = path[index - 1] ?? to;
    const turn = Math.atan2(Math.sin(to[2] - from[2]), Math.cos(to[2] - from[2]));
    for (let step = 1; step <= POSE_STEPS; step += 1) {
      const share = step / POSE_STEPS;
      yield [from[0] + (to[0] - from[0]) * share, from[1] + (to[1] - from[1]) * share, from[2] + turn * share];
    }
  }
}
