// Plain words for the gate's causes and records.

// For each cause: the headline while the robot still moves, the one at rest, and a name for the map.
const CAUSES = {
  braking: ['Slowing for an obstacle', 'Held by an obstacle', 'Obstacle'],
  memory: ['Slowing for a remembered obstacle', 'Held by a remembered obstacle', 'Remembered'],
  drop: ['Slowing for a drop', 'Held at a drop', 'Drop'],
  moving: ['Slowing for something that moves', 'Waiting for something that moves', 'Moving'],
  near: ['Slow: something is near', 'Held: something is near'],
  unseen: ['Slow: it has not seen this way', 'Held: it has not seen this way', 'Unseen'],
  sight: ['Slow enough to stop within sight', 'Held: it cannot see far enough', 'End of sight'],
  sensor: ['Slow: a sensor is lost', 'Held: a sensor is lost', 'Sensor lost'],
  blind: ['Slow: partly blind', 'Held: partly blind', 'Blind'],
  speed_cap: ['Moving at its top speed', 'Parked'],
  retreat: ['Backing away', 'Held: it may only back away', 'Obstacle'],
  creep: ['Creeping', 'Parked, free to creep'],
  awaiting_idle: [null, 'Waiting for the driver to let go'],
  protective: [null, 'Stopped for an obstacle', 'Obstacle'],
  stale: [null, 'Stopped: no depth'],
  stop: [null, 'Stopped on request'],
  latch: [null, 'Emergency stop', 'Obstacle'],
};

export const STOP_NAMES = {
  estop: 'E-stop',
  stop: 'STOP',
  protective_stop: 'Obstacle',
  stale_stop: 'No depth',
  sensor_lost: 'Sensor lost',
  held: 'Held',
};

// What was done, and what was not. Routine records and stops have no entry here.
const RECORDS = {
  start: ['The gate started'],
  shutdown: ['The gate shut down'],
  clear: ['Clear', 'Clear refused'],
  resume: ['RESUME', 'RESUME refused'],
  refused: ['Release refused', 'Release refused'],
  config: ['Setting changed', 'Setting refused'],
  creep_start: ['Creep began', 'Creep refused'],
  creep_end: ['Creep ended'],
  memory_dropped: ['Obstacles forgotten'],
  log_torn: ['Log repaired'],
  log_damaged: ['Log damaged'],
  log_replaced: ['Log replaced'],
  log_gap: ['Records lost'],
};

export const sentence = (text) => (text ? text[0].toUpperCase() + text.slice(1) : '');
export const placeName = (cause) => CAUSES[cause]?.[2] ?? 'Limit';
export const speedOf = (velocity) => Math.hypot(velocity.x, velocity.y);
export const isMoving = (velocity) => !!velocity && (speedOf(velocity) > 0.01 || Math.abs(velocity.yaw) > 0.02);
export const byWhom = (principal) => (principal && principal !== 'safety_gate' ? `by ${principal}` : '');

/** Returns the headline, its tone, and its rank: a higher one is graver. */
export function headline({ state, cause, asked, allowed }) {
  const [slowed, held] = CAUSES[cause] ?? [];
  if (state === 'estop') return { text: CAUSES.latch[1], tone: 'bad', rank: 5 };
  if (state === 'stopped') return { text: held ?? 'Stopped', tone: 'care', rank: cause === 'stop' ? 5 : 4 };
  if (state === 'limited' && isMoving(allowed)) {
    return { text: slowed ?? 'Slowed', tone: cause === 'speed_cap' ? 'good' : 'care', rank: 2 };
  }
  if (state === 'limited' && (isMoving(asked) || cause === 'blind' || cause === 'sensor')) {
    return { text: held ?? 'Held', tone: 'care', rank: 3 };
  }
  if (isMoving(allowed)) return { text: 'Moving', tone: 'good', rank: 1, reason: 'Nothing is in its way.' };
  return { text: 'Parked', tone: 'calm', rank: 0, reason: 'Nothing asks it to move.' };
}

export function recordName({ event, outcome }) {
  const [done, refused = done] = RECORDS[event] ?? [];
  return outcome === 'blocked' ? refused : done;
}

export function duration(ms) {
  const seconds = Math.max(0, Math.round(ms / 1000));
  if (seconds < 120) return `${seconds} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${Math.round(seconds / 3600)} h`;
}

export function clock(ms) {
  const date = new Date(ms);
  const time = date.toLocaleTimeString([], { hourCycle: 'h23' });
  const isToday = date.toDateString() === new Date().toDateString();
  return isToday ? time : `${date.toLocaleDateString([], { month: 'short', day: 'numeric' })} ${time}`;
}

export function linkWords(link) {
  if (link.local) return 'kept local';
  return [
    link.bandwidth_kbps && `${link.bandwidth_kbps} kbit/s`,
    link.delay_s && `${link.delay_s} s delay`,
    link.jitter_s && `${link.jitter_s} s jitter`,
    link.loss && `${Math.round(link.loss * 100)}% loss`,
  ].filter(Boolean).join(', ');
}
