// What the page has heard from the robot, and how old that is. The two clocks need not agree.

export const OLD_MS = 1500;
const CLOCK_SAMPLES = 10;

let telemetry = null;
let heardAt = -Infinity;
let offsets = [];

export function receiveTelemetry(message) {
  telemetry = message;
  heardAt = performance.now();
}

/** An answer was made after it was asked for, which bounds how far the robot's clock can be. */
export function noteRoundTrip(askedAt, ts) {
  const offset = ts - askedAt;
  const earlier = offsets.filter((known) => known >= ts - performance.now()); // the clock may be set
  offsets = [...earlier, offset].slice(-CLOCK_SAMPLES);
}

/** Returns the newest telemetry, or null after a silence, and the most that its state can lag. */
export function current() {
  const now = performance.now();
  if (now - heardAt > OLD_MS) return { telemetry: null, lagMs: 0 };
  const stateMs = telemetry.captured_ms['robot-state'] ?? telemetry.ts;
  return { telemetry, lagMs: now + Math.min(...offsets) - stateMs };
}
