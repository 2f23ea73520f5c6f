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
  field: ['Slow: a field limits it', 'Held by a field', 'In a field'],
  sensor: ['Slow: a sensor is lost', 'Held: a sensor is lost', 'Sensor lost'],
  blind: ['Slow: partly blind', 'Held: partly blind', 'Blind'],
  bumper: ['Stopping: the bumper is pressed', 'Held: the bumper is pressed', 'Bumper'],
  steering: ['Slow: it cannot steer this way', 'Held: it cannot steer this way'],
  assist: ['Steering past an obstacle', 'Steering past an obstacle'],
  speed_cap: ['Moving at its top speed', 'Parked'],
  retreat: ['Backing away', 'Held: it may only back away', 'Obstacle'],
  creep: ['Creeping', 'Parked, free to creep'],
  awaiting_idle: ['Coming to rest', 'Waiting for the driver to let go'],
  late: ['Stopping: commands come late', 'Held: commands come late'],
  protective: ['Stopping for an obstacle', 'Stopped for an obstacle', 'Obstacle'],
  stale: ['Stopping: no camera data', 'Stopped: no camera data'],
  restoring: ['Stopping: finding its place', 'Starting: finding its place'],
  stop: ['Stopping on request', 'Stopped on request'],
  latch: [null, 'Emergency stop', 'Obstacle'],
};

export const STOP_NAMES = {
  estop: 'E-stop',
  stop: 'STOP',
  protective_stop: 'Obstacle',
  stale_stop: 'Camera lost',
  sensor_lost: 'Sensor lost',
  held: 'Held',
  freeze: 'Freeze',
};

// For each audit event: its name if it succeeded, and its name if it was refused. Routine records and stops
// have no entry.
const RECORDS = {
  start: ['The gate started'],
  shutdown: ['The gate shut down'],
  crash: ['The gate crashed', 'The gate crashed'],
  clear: ['Clear', 'Clear refused'],
  resume: ['RESUME', 'RESUME refused'],
  refused: ['Release refused', 'Release refused'],
  config: ['Setting changed', 'Setting refused'],
  creep_start: ['Creep began', 'Creep refused'],
  creep_end: ['Creep ended'],
  forget: [null, 'Forgetting refused'],
  memory_dropped: ['Obstacles forgotten'],
  map_restored: ['Obstacles remembered after a restart'],
  map_dropped: ['Obstacles lost in a restart'],
  kept_damaged: ['Saved state damaged'],
  log_torn: ['Log repaired'],
  log_damaged: ['Log damaged'],
  log_replaced: ['Log replaced'],
  log_gap: ['Records lost'],
};

export const sentence = (text) => (text ? text[0].toUpperCase() + text.slice(1) : '');
export const placeName = (cause) => CAUSES[cause]?.[2] ?? 'Limit';
export const speedOf = (velocity) => Math.hypot(velocity.x, velocity.y);
export const isMoving = (velocity) => !!velocity && (speedOf(velocity) > 0.01 || Math.abs(velocity.yaw) > 0.02);
/** Whether odometry shows motion. The thresholds are higher than for a command, because of noise. */
export const isRolling = (pose) => !!pose && (Math.abs(pose.linear_mps) > 0.03 || Math.abs(pose.angular_radps) > 0.08);
export const byWhom = (principal) => (principal && principal !== 'safety_gate' ? `by ${principal}` : '');

/** Leaves out the clauses of the gate's text that name a parameter or a topic. */
export function withoutParameters(text) {
  const [first, ...clauses] = text.split(/(?=; |, or )/);
  return first + clauses.filter((clause) => !/[a-z][_./][a-z]|:=/.test(clause)).join('');
}

/** Returns a stop's reason. The gate's own reasons are simplified, and a caller's are left unchanged. */
export function stopReason(principal, reason) {
  if (principal !== 'safety_gate') return reason;
  return reason.includes('without a shutdown record') ? 'The safety gate restarted after a crash' : sentence(withoutParameters(reason));
}

/** Returns the headline, its tone, its rank (a higher one is graver), and whether it says "at rest". */
export function headline({ state, cause, asked }, isUnderWay) {
  if (state === 'estop') return { text: CAUSES.latch[1], tone: 'bad', rank: 5 };
  const [slowed = 'Slowed', held = 'Held'] = CAUSES[cause] ?? [];
  const words = { text: isUnderWay ? slowed : held, isAtRest: !isUnderWay };
  if (state === 'stopped') return { ...words, tone: 'care', rank: cause === 'stop' ? 5 : 4 };
  if (state === 'limited' && isUnderWay) return { ...words, tone: cause === 'speed_cap' ? 'good' : 'care', rank: 2 };
  if (state === 'limited' && (isMoving(asked) || ['blind', 'sensor', 'memory', 'bumper'].includes(cause))) {
    return { ...words, tone: 'care', rank: 3 };
  }
  const reason = isMoving(asked) ? 'Nothing is in its way.' : 'Nothing asks it to move.';
  return isUnderWay ? { text: 'Moving', tone: 'good', rank: 1, reason } : { text: 'Parked', tone: 'calm', rank: 0, reason, isAtRest: true };
}

/** Describes a position relative to the robot's turning centre. */
export function whereabouts({ x_m: x, y_m: y }) {
  const part = (metres, plus, minus) => Math.abs(metres) >= 0.05 && `${Math.abs(metres).toFixed(1)} m ${metres > 0 ? plus : minus}`;
  const parts = [part(x, 'ahead', 'behind'), part(y, 'to the left', 'to the right')];
  return parts.filter(Boolean).join(' and ') || 'where it stands';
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
