// Shows each node's health. The nodes' own messages are technical, so they go in a collapsed section.

import { byId, element, setRows, setText } from './dom.js';
import { sentence } from './words.js';

const PARTS = { depth_zones: 'Camera', safety_gate: 'Safety gate', rcan_bridge: 'Link to this page' };
const LEVELS = { ok: 'Working', warn: 'Has a warning', error: 'Has a fault', stale: 'Silent' };

export function showHealth({ diagnostics, base }) {
  const nodes = Object.entries(diagnostics);
  const row = (name, text, className = '') => element('li', { className }, element('b', {}, name), text);
  setRows('diagnostics', nodes.map(([node, { level }]) => [PARTS[node] ?? node, LEVELS[level], level]), (cells) => row(...cells));
  setRows('messages', nodes.map(([node, { message }]) => [node, message]), (cells) => row(...cells));
  byId('base').hidden = !base;
  setText('base-summary', sentence(base?.summary));
  setText('base-paste', base?.paste ?? '');
}
