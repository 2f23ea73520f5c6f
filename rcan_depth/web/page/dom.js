// Puts data on the page, always as text and never as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

/** Leaves unchanged text alone, so that a screen reader does not repeat it. */
export function setText(target, text) {
  const node = typeof target === 'string' ? byId(target) : target;
  if (node.textContent !== text) node.textContent = text;
}

/** Rebuilds a list only when its items have changed, so that its text can be selected. */
export function setRows(id, items, makeRow) {
  const list = byId(id);
  const signature = JSON.stringify(items);
  if (list.signature !== signature) list.replaceChildren(...items.map(makeRow));
  list.signature = signature;
}

/** Clears a canvas. Returns its 2D context (`pen`) in CSS pixels, its size, and a colour lookup. */
export function penOf(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const size = { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) };
  if (canvas.width !== size.width || canvas.height !== size.height) Object.assign(canvas, size);
  const pen = canvas.getContext('2d');
  pen.reset();
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = '12px system-ui, sans-serif';
  const style = getComputedStyle(canvas);
  return { pen, width, height, color: (name) => style.getPropertyValue(`--${name}`) };
}
