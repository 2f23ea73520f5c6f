// The list of stops, from the audit log. Each opens to show its incident.

import { drawAbove } from './above.js';
import { call, get } from './bridge.js';
import { byId, element, setRows, setText } from './dom.js';
import { STOP_NAMES, byWhom, clock, duration, recordName, sentence, speedOf, stopReason } from './words.js';

const PAGE = 8;
const OTHER_RECORDS = 6;

const rows = new Map();

/** Brings the newest stops up to date, and leaves the earlier ones as they are. */
export async function refreshStops() {
  const { stops, more } = await get(`api/stops?limit=${PAGE}`);
  // After a long absence, stops may lie between those on the page and these.
  if (!rows.has(stops[0]?.id) && !stops.some(({ id }) => rows.has(id))) {
    rows.clear();
    byId('stops').replaceChildren();
    byId('earlier').hidden = !more;
  }
  for (const stop of stops) show(stop, 'prepend');
  byId('no-stops').hidden = rows.size > 0;
}

export async function refreshRecords() {
  const { entries } = await get('api/audit?notable=true&limit=60');
  const named = entries.filter(recordName).slice(-OTHER_RECORDS).reverse();
  setRows('audit', named, (record) => {
    const isFromGate = record.principal === 'safety_gate'; // its reasons are for engineers
    const detail = isFromGate ? '' : [byWhom(record.principal), record.reason].filter(Boolean).join(': ');
    return element('li', {}, element('time', {}, clock(record.timestamp_ms)), element('b', {}, recordName(record)), detail);
  });
}

byId('earlier').onclick = async () => {
  const before = encodeURIComponent(byId('stops').lastChild.stop.id);
  const { stops = [], more = true } = await get(`api/stops?limit=${3 * PAGE}&before=${before}`).catch(() => ({}));
  for (const stop of stops.reverse()) show(stop, 'append');
  byId('earlier').hidden = !more;
};

function show(stop, where) {
  if (!rows.has(stop.id)) {
    rows.set(stop.id, makeRow(stop));
    byId('stops')[where](rows.get(stop.id));
  }
  const row = rows.get(stop.id);
  const isChanged = JSON.stringify(row.stop) !== JSON.stringify(stop);
  row.stop = stop;
  if (isChanged && row.firstChild.open) fill(row);
}

function makeRow({ event, principal, reason, explanation, timestamp_ms: time }) {
  const why = explanation ?? stopReason(principal, reason).replace(/^(e-stop|STOP) (?=by )/, '');
  const summary = element(
    'summary',
    {},
    element('time', {}, clock(time)),
    element('b', { className: `tag ${event}` }, STOP_NAMES[event]),
    element('span', {}, sentence(why)),
  );
  const details = element('details', { ontoggle: () => details.open && reopen(row) }, summary, element('div'));
  const row = element('li', {}, details);
  return row;
}

/** Fetches a stop again when it is opened. Only the newest stops are refreshed automatically. */
async function reopen(row) {
  fill(row);
  const later = row.previousSibling?.stop.id;
  if (!later) return;
  const { stops = [] } = await get(`api/stops?limit=1&before=${encodeURIComponent(later)}`).catch(() => ({}));
  if (stops[0]?.id === row.stop.id) show(stops[0]);
}

function fill(row) {
  const { event, principal, reason, explanation, timestamp_ms: time, released, speed, pose, map_pose: mapPose, incident, parts } = row.stop;
  const degrees = (radians) => Math.round((radians * 180) / Math.PI);
  const place = (at) => at && `x ${at.x_m.toFixed(2)} m, y ${at.y_m.toFixed(2)} m, facing ${degrees(at.yaw_rad)}°`;
  const ending = released && `${byWhom(released.principal)} at ${clock(released.timestamp_ms)}, after ${duration(released.timestamp_ms - time)}`;
  const facts = [
    ['Stopped', `${byWhom(principal) || 'by the gate'} at ${clock(time)}`],
    [{ estop: 'Cleared', stop: 'Resumed' }[event], ending || 'not yet'],
    ['Speed', speed && `${speedOf(speed).toFixed(2)} m/s, turning at ${degrees(speed.yaw)} °/s`],
    ['Place', place(pose)],
    ['On the map', place(mapPose)],
    ['Detail', explanation && reason],
    ['Incident', incident && `${incident}${parts.length ? '' : ' (its files are not available)'}`],
  ].filter(([name, value]) => name && value);

  const problem = element('p', { className: 'problem' });
  const fetchPart = (part, use) =>
    call(`api/incidents/${encodeURIComponent(incident)}/${part}`, { timeoutMs: 0 })
      .then(use)
      .catch((error) => setText(problem, `The ${part} could not be fetched: ${error.message}.`));
  const picture = parts.includes('picture') && element('img', { alt: 'What the camera saw at the stop' });
  const above = parts.includes('surroundings') && element('canvas', { role: 'img', ariaLabel: 'The stop from above' });
  const bag = parts.includes('bag') && element('button', {}, 'Download the bag');
  const list = element('dl', {}, ...facts.flatMap(([name, value]) => [element('dt', {}, name), element('dd', {}, value)]));
  const text = element('div', { className: 'facts' }, list, bag, problem);
  row.firstChild.lastChild.replaceWith(element('div', { className: 'incident' }, picture, above, text));

  const address = async (response) => URL.createObjectURL(await response.blob());
  if (picture) fetchPart('picture', async (response) => (picture.src = await address(response)));
  if (above) fetchPart('surroundings', async (response) => drawAbove(above, await response.json()));
  if (bag) bag.onclick = async () => {
    bag.disabled = true;
    await fetchPart('bag', async (response) => {
      const href = await address(response);
      element('a', { href, download: `${incident}.mcap` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60000);
    });
    bag.disabled = false;
  };
}
