// Lets the viewer drive the simulated robot. Only the demo's bridge serves this file.

import { call, repeat } from './bridge.js';
import { rights } from './controls.js';
import { byId, element, setText } from './dom.js';

const SEND_MS = 100;
const ASK_MS = 2000;
const SCROLLED_BY_KEYS = 'input, dialog, #past, #health, #verdict';
const KEYS = {
  ArrowUp: [1, 0], KeyW: [1, 0], ArrowDown: [-1, 0], KeyS: [-1, 0],
  ArrowLeft: [0, 1], KeyA: [0, 1], ArrowRight: [0, -1], KeyD: [0, -1],
};

const pressed = new Set();
let touch = null;
let isStopDue = false;
let isAssisted = false;

const knob = element('i');
const stick = element('div', { id: 'stick', role: 'img', hidden: true, tabIndex: -1, ariaLabel: 'Drag to drive the robot' }, knob);
const hint = element('span', { id: 'driver' });
const tour = element('button', { id: 'tour', disabled: true, onclick: () => ask('api/demo/tour', {}) }, 'Resume the tour');
const assist = element('button', { id: 'assist', onclick: () => ask('api/demo/assist', { on: !isAssisted }) });
const panel = element('div', { id: 'drive', hidden: true }, hint, tour, assist);
byId('map').append(panel);
document.querySelector('main').append(stick);

async function ask(path, body) {
  try {
    const { touring } = await (await call(path, { body, timeoutMs: ASK_MS })).json();
    const how = matchMedia('(pointer: coarse)').matches ? 'Drag the stick' : 'Use the arrow keys';
    setText(hint, touring ? `It drives itself. ${how} to take over.` : 'You drive. Try to crash.');
    tour.disabled = touring;
  } catch {
    // The page already shows a lost connection, and the robot rests when it hears nothing.
  }
}

function wish() {
  const clamp = (value) => Math.max(-1, Math.min(1, value));
  const ways = touch ? [touch] : [...pressed].map((code) => KEYS[code]);
  return [0, 1].map((axis) => clamp(ways.reduce((sum, way) => sum + way[axis], 0)));
}

function follow(event) {
  if (!stick.hasPointerCapture(event.pointerId)) return;
  const { x, y, width } = stick.getBoundingClientRect();
  const along = (offset) => (1 - (2 * offset) / width) * 1.3;
  touch = [along(event.clientY - y), along(event.clientX - x)].map((share) => (Math.abs(share) < 0.2 ? 0 : share));
}

stick.onpointerdown = (event) => {
  if (event.button !== 0 || event.ctrlKey) return; // on a Mac, Ctrl makes it a right click
  stick.setPointerCapture(event.pointerId);
  follow(event);
};
stick.onpointermove = follow;
stick.oncontextmenu = (event) => event.preventDefault(); // a menu would swallow the release
stick.addEventListener('lostpointercapture', () => (touch = null));
addEventListener('keydown', (event) => {
  const isForThePage = event.target.closest(SCROLLED_BY_KEYS) || event.ctrlKey || event.metaKey || event.altKey;
  if (!(event.code in KEYS) || isForThePage || panel.hidden) return;
  event.preventDefault();
  pressed.add(event.code);
});
addEventListener('keyup', (event) => pressed.delete(event.code));
addEventListener('blur', () => pressed.clear());

repeat(async () => {
  panel.hidden = stick.hidden = !rights.mayRelease;
  const [forward, left] = wish();
  knob.style.translate = `${-60 * left}% ${-60 * forward}%`;
  const isDriving = pressed.size > 0 || touch !== null;
  if (isDriving || isStopDue) await ask('api/demo/drive', { forward, left });
  isStopDue = isDriving;
}, SEND_MS);
repeat(() => rights.mayRelease && ask('api/demo'), 500);
repeat(async () => {
  const status = rights.mayRelease && (await call('api/status', { timeoutMs: ASK_MS }).then((r) => r.json(), () => null));
  const isKnown = status && status.state !== 'unknown';
  if (isKnown) isAssisted = status.departures.includes('§12.5: assist');
  const setting = isAssisted ? 'on' : 'off';
  setText(assist, `Steering assist: ${isKnown ? setting : 'unknown'}`);
  assist.disabled = !isKnown;
  assist.ariaPressed = isAssisted;
}, 500);
