// Finds a free place for the name of each field, in the canvas's pixels.

export const LABEL_PADDING_PX = 3;
const LINE_PX = 16;
const PLACES_PER_EDGE = 6;

const overlap = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

/** Gives each label a `box` on its field's outline. Where none fits, it is listed at the top left. */
export function placeLabels(labels, measure, width, height) {
  const placed = [];
  const boxAt = (text, x, y) => ({ x, y, width: measure(text) + 2 * LABEL_PADDING_PX, height: LINE_PX });
  const isInView = (box) => box.x >= 0 && box.y >= 0 && box.x + box.width <= width && box.y + box.height <= height;
  const isFree = (box) => placed.every((other) => !overlap(box, other.box));
  for (const { text, tone, corners } of labels) {
    const beside = alongOutline(corners).map(([x, y]) => boxAt(text, x, y - LINE_PX)).filter(isInView);
    const label = { text: beside.length ? text : `${text} (beyond this view)`, tone, box: beside.find(isFree) };
    for (let row = 0; !label.box; row += 1) {
      label.box = [boxAt(label.text, 4, 4 + row * LINE_PX)].find(isFree);
    }
    placed.push(label);
  }
  return placed;
}

/** Lists points on an outline, from the top right, where a label covers least of the field. */
function alongOutline(corners) {
  const points = corners.flatMap(([x, y], index) => {
    const [nextX, nextY] = corners[(index + 1) % corners.length];
    const shares = Array.from({ length: PLACES_PER_EDGE }, (_, step) => step / PLACES_PER_EDGE);
    return shares.map((share) => [x + (nextX - x) * share, y + (nextY - y) * share]);
  });
  return points.sort(([ax, ay], [bx, by]) => bx - by - (ax - ay));
}
