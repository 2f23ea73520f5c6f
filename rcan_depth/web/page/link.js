// Stores the latest telemetry and estimates its age. The browser's and robot's clocks need not agree.

export const OLD_MS = 1500;
const CLOCK_SAMPLES = 10;

let telemetry = null;
let heardAt = -Infinity;
let offsets = [];

export function receiveTelemetry(message) {
  telemetry = message;
  heardAt = performance.now();
}

/** Records an upper bound on the clock offset: the robot stamped `ts` after the request was sent. */
export function noteRoundTrip(askedAt, ts) {
  const offset = ts - askedAt;
  // Drop bounds that no longer hold because the robot's clock was changed.
  const earlier = offsets.filter((known) => known >= ts - performance.now());
  offsets = [...earlier, offset].slice(-CLOCK_SAMPLES);
}

/** Returns the newest telemetry (null if it has timed out), and an upper bound on the age of its state. */
export function current() {
  const now = performance.now();
  if (now - heardAt > OLD_MS) return { telemetry: null, lagMs: 0 };
  const stateMs = telemetry.captured_ms['robot-state'] ?? telemetry.ts;
  return { telemetry, lagMs: now + Math.min(...offsets) - stateMs };
}
