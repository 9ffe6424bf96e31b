// The layers of a colour map. A `view` has the canvas's width and height, `scale` in pixels per unit, and `pixel(x, y)`.
import { distance, longUnit, roundDown, shortUnit } from "./format.js";
import { drawIcon } from "./icons.js";
import { token } from "./settings.js";
import { dot, line, write } from "./surface.js";
import { TICK_HZ } from "./vocabulary.js";
import { eventLook } from "./words.js";

export const MARK_RADIUS = 11;
const FINEST_PIXELS = 2.5;

// The length of the scale bar and of the grid's squares.
function roundLength(metresPerPixel) {
  const metres = 110 * metresPerPixel;
  const unit = (metres < longUnit().metres ? shortUnit() : longUnit()).metres;
  return roundDown(Math.min(metres / unit, unit < 10 ? 999 : Infinity)) * unit;
}

export function paintGrid(context, view) {
  const step = roundLength(view.metresPerPixel) / view.metresPerPixel;
  const [left, top] = view.pixel(0, 0).map((value) => value % step);
  context.fillStyle = token("grid");
  for (let x = left; x < view.width; x += step) context.fillRect(Math.round(x), 0, 1, view.height);
  for (let y = top; y < view.height; y += step) context.fillRect(0, Math.round(y), view.width, 1);
}

export function paintScale(context, view, northIsUp) {
  const metres = roundLength(view.metresPerPixel), length = metres / view.metresPerPixel;
  const x = 16, y = view.height - 14;
  line(context, [[x, y - 4], [x, y], [x + length, y], [x + length, y - 4]], token("muted"), 1.5);
  write(context, distance(metres), x + length / 2, y - 10, token("muted"), "center");
  if (northIsUp) drawIcon(context, "straight", x + length + 18, y - 6, 13, token("muted"));
  write(context, northIsUp ? "N" : "Path worked out from motion; no position", x + length + (northIsUp ? 26 : 14), y - 5, token("muted"));
}

export function paintSegments(context, view, segments, width, cased = true) {
  const visible = segments.filter(({ bounds }) => {
    if (!bounds) return false;
    const [left, bottom] = view.pixel(bounds[0], bounds[1]), [right, top] = view.pixel(bounds[2], bounds[3]);
    return right > -width && left < view.width + width && bottom > -width && top < view.height + width;
  });
  const lines = thinned(visible, view);
  if (cased) {
    const pieces = joinedUp(lines);
    for (const points of pieces) line(context, points, token("kerb"), width + 5);
    for (const points of pieces) line(context, points, token("casing"), width + 3);
  }
  for (const { points, css } of lines) line(context, points, css, width);
  // Stops that are close together on the screen would hide the colours between them.
  const taken = new Set();
  for (const segment of visible.filter((one) => one.stopped && one.last - one.first >= 2 * TICK_HZ)) {
    const at = view.pixel(...segment.points.at(-1)), cell = at.map((value) => Math.round(value / (4 * width))).join();
    if (!taken.has(cell)) dot(context, ...at, width * 0.62, segment.css, "#fff", 1.2);
    taken.add(cell);
  }
}

// Points within a few pixels of the one before are left out, and with them whole segments: hours of driving stay quick.
function thinned(segments, view) {
  const lines = [];
  let end = null, lastTick = null;
  for (const segment of segments) {
    const joined = lastTick === segment.first - 1, points = [joined ? end : view.pixel(...segment.points[0])];
    for (const point of segment.points) {
      const [x, y] = view.pixel(...point);
      if (Math.hypot(x - points.at(-1)[0], y - points.at(-1)[1]) >= FINEST_PIXELS) points.push([x, y]);
    }
    if (!joined && points.length === 1) points.push([points[0][0] + 0.1, points[0][1]]);
    if (points.length > 1) lines.push({ points, css: segment.css, joined });
    [end, lastTick] = [points.at(-1), segment.last];
  }
  return lines;
}

// Without a GPU, one long path takes many times as long to paint as its pieces do.
function joinedUp(lines) {
  const pieces = [];
  for (const { points, joined } of lines) {
    if (joined && pieces.at(-1).length < 12) pieces.at(-1).push(...points.slice(1));
    else pieces.push([...points]);
  }
  return pieces;
}

export function paintEnds(context, view, route, size) {
  const start = view.pixel(...route.placed[0].points[0]), end = view.pixel(...route.placed.at(-1).points.at(-1));
  dot(context, ...end, size, token("ink"), token("casing"));
  context.fillStyle = token("casing");
  context.fillRect(end[0] - size * 0.36, end[1] - size * 0.36, size * 0.72, size * 0.72);
  dot(context, ...start, size - 1.5, token("casing"), token("ink"), size * 0.42);
}

export function paintMark(context, kind, x, y, radius = MARK_RADIUS) {
  const { icon, tone } = eventLook(kind);
  dot(context, x, y, radius, token(tone === "info" ? "accent" : tone), token("surface"), 1.5);
  drawIcon(context, icon, x, y, radius * 1.35, token("surface"));
}

// Each event is a pin beside its place, unless another pin is there already. Returns the pins.
export function paintEvents(context, view, route, events) {
  const pins = [];
  // A pin that would cover another is left out, so the worst come first.
  const rank = (event) => (event.kind === "impact" ? 0 : eventLook(event.kind).tone === "bad" ? 1 : 2);
  for (const event of [...events].sort((one, other) => rank(one) - rank(other))) {
    const place = route.at(event.tick);
    if (!place) continue;
    const [x, foot] = view.pixel(place.x, place.y), y = foot - 2 * MARK_RADIUS;
    if (x < 0 || y < 0 || x > view.width || y > view.height) continue;
    if (pins.some((pin) => Math.hypot(pin.x - x, pin.y - y) < 1.8 * MARK_RADIUS)) continue;
    line(context, [[x, y], [x, foot]], token("ink"), 1.5);
    paintMark(context, event.kind, x, y);
    pins.push({ x, y, event });
  }
  return pins;
}

export function paintCar(context, view, place, color, size = 10) {
  const [x, y] = view.pixel(place.x, place.y);
  dot(context, x, y, size * 1.9, `${color}38`);
  dot(context, x, y, size, token("ink"), token("casing"), 2.5);
  if (place.heading == null) return dot(context, x, y, size * 0.32, token("on-ink"));
  context.save();
  context.translate(x, y);
  context.rotate(place.heading);
  context.scale(size / 10, size / 10);
  Object.assign(context, { fillStyle: token("on-ink") }).fill(new Path2D("M0-6.2 4.6 4.8 0 2.4-4.6 4.8z"));
  context.restore();
}
