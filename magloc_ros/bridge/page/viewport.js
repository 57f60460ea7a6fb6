// Which part of the floor a canvas shows, and the fingers that move it.

const TAP_SLOP_PX = 10;
const MARGIN_PX = 16;
const SCALES = [0.02, 1000]; // pixels a metre

export class Viewport {
  x = 0; // the middle, in metres
  y = 0;
  scale = 10;
  #canvas;
  #fingers = new Map();
  #press = null;

  /** `onTap` gets x and y in metres, and the time at which the finger came down. */
  constructor(canvas, onTap, onChange) {
    this.#canvas = canvas;
    canvas.addEventListener("pointerdown", (event) => {
      canvas.setPointerCapture(event.pointerId);
      const at = this.#at(event);
      this.#fingers.set(event.pointerId, at);
      const alone = this.#fingers.size === 1 && event.button === 0;
      this.#press = alone ? { at, time: event.timeStamp } : null;
    });
    canvas.addEventListener("pointermove", (event) => {
      if (this.#fingers.has(event.pointerId) && this.#drag(event)) onChange();
    });
    canvas.addEventListener("pointerup", (event) => {
      if (this.#press) onTap(...this.toFloor(...this.#press.at), this.#press.time);
      this.#lift(event);
    });
    canvas.addEventListener("pointercancel", (event) => this.#lift(event));
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.#carry(this.#at(event), this.#at(event), Math.exp(-event.deltaY / 400));
      onChange();
    });
  }

  get size() {
    return [this.#canvas.clientWidth, this.#canvas.clientHeight];
  }

  toScreen(x, y) {
    const [width, height] = this.size;
    return [width / 2 + (x - this.x) * this.scale, height / 2 - (y - this.y) * this.scale];
  }

  toFloor(left, top) {
    const [width, height] = this.size;
    return [this.x + (left - width / 2) / this.scale, this.y - (top - height / 2) / this.scale];
  }

  fit(points) {
    const extents = [0, 1].map((axis) => {
      const values = points.map((point) => point[axis]);
      return [values.reduce((a, b) => Math.min(a, b)), values.reduce((a, b) => Math.max(a, b))];
    });
    [this.x, this.y] = extents.map(([low, high]) => (low + high) / 2);
    const room = this.size.map((side) => Math.max(side - 2 * MARGIN_PX, 1));
    this.scale = Math.min(...extents.map(([low, high], i) => room[i] / Math.max(high - low, 4)));
  }

  /** Brings a place to the middle if it is about to leave the screen, unless a finger is down. */
  keepInSight(x, y) {
    const near = this.toScreen(x, y).some((at, i) => at < 8 || at > this.size[i] - 8);
    if (near && !this.#fingers.size) [this.x, this.y] = [x, y];
  }

  #at(event) {
    const box = this.#canvas.getBoundingClientRect();
    return [event.clientX - box.left, event.clientY - box.top];
  }

  #drag(event) {
    const at = this.#at(event);
    if (this.#press && apart(at, this.#press.at) < TAP_SLOP_PX) return false;
    this.#press = null;
    const before = [...this.#fingers.values()];
    this.#fingers.set(event.pointerId, at);
    const after = [...this.#fingers.values()];
    const zoom = after.length === 2 ? apart(...after) / Math.max(apart(...before), 1) : 1;
    this.#carry(middle(before), middle(after), zoom);
    return true;
  }

  /** Zooms, and moves the place that was at one spot of the screen to another. */
  #carry(from, to, zoom) {
    const [x, y] = this.toFloor(...from);
    this.scale = Math.min(Math.max(this.scale * zoom, SCALES[0]), SCALES[1]);
    const [nowX, nowY] = this.toFloor(...to);
    this.x += x - nowX;
    this.y += y - nowY;
  }

  #lift(event) {
    this.#fingers.delete(event.pointerId);
    this.#press = null;
  }
}

export const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

const middle = (points) =>
  [0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);
