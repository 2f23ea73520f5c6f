// Plots the last half minute of the zones. Time without data stays blank.

export const ZONES = ['left', 'center', 'right'];
const SPAN_MS = 30000;
const GAP_MS = 1000;
const FULL_SCALE_CM = 400;

const samples = [];

/** A square-root scale, which gives most room to what is near. */
export const scaled = (cm) => Math.sqrt(Math.min(cm / FULL_SCALE_CM, 1));

export function remember(obstacles) {
  const now = performance.now();
  samples.push({ at: now, obstacles });
  while (now - samples[0].at > SPAN_MS) samples.shift();
}

export function draw(canvas, thresholdCm) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext('2d');
  pen.scale(devicePixelRatio, devicePixelRatio);
  const color = (name) => getComputedStyle(canvas).getPropertyValue(`--${name}`);
  const y = (cm) => height - 2 - scaled(cm) * (height - 4);

  pen.font = '11px system-ui';
  for (const cm of [100, 200]) {
    pen.fillStyle = color('line');
    pen.fillRect(0, y(cm), width, 1);
    pen.fillStyle = color('quiet');
    pen.fillText(`${cm / 100} m`, 0, y(cm) - 3);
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
