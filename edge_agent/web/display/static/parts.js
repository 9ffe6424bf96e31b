// What the moving and the parked screen share.
import { fill, h, setText } from "/static/dom.js";
import { icon } from "/static/icons.js";
import { PALETTE } from "/static/vocabulary.js";
import { sentence } from "/static/words.js";
import { send } from "./link.js";

const SAVED_MS = 1800;
const PARTS = { can: "CAN", gps: "GPS", imu: "IMU", camera: "Camera", sync: "Sync", database: "Storage" };

// Wraps a function so that it runs only when its arguments differ from the last time.
export function onChange(render) {
  let last;
  return (...values) => {
    const key = JSON.stringify(values);
    if (key !== last) render(...values);
    last = key;
  };
}

// The daemon's health as [{ name, icon, problem, sensor }]. Its inner parts are listed only when they fail.
export function partsOf(health) {
  return Object.entries(health).flatMap(([key, state]) => {
    const [first, ...rest] = key.split(" "), kind = first.toLowerCase(), known = Object.hasOwn(PARTS, kind);
    if (!known && state === "ok") return [];
    const name = [known ? PARTS[kind] : first.replace(/^./, (letter) => letter.toUpperCase()), ...rest].join(" ");
    const sensor = known && !["sync", "database"].includes(kind);
    return { name, icon: kind === "database" ? "storage" : kind, problem: state === "ok" ? null : state, sensor };
  });
}

export const isPrivate = (state) => Boolean(state.controls.private?.on);

export const empty = (name, title, text) => h(".empty", icon(name), h("h2", title), h("p", text));
export const legend = () => h("ul.legend", Object.entries(PALETTE).map(([text, background]) => h("li", h("span.swatch", { style: { background } }), sentence(text))));
export const chip = (name, text, tone = "") => h(`span.chip.${tone}`, icon(name), h("span.clip", text));

// It says "Saved" only once the agent has put the bookmark into the trip.
export class BookmarkButton {
  constructor() {
    this.mark = h("span", icon("bookmark"));
    this.word = h("span.word", "Bookmark");
    this.element = h("button.tile.bookmark", { "aria-label": "Bookmark", onclick: () => send({ do: "bookmark" }) }, this.mark, this.word);
  }

  update(frame, previous) {
    this.element.disabled = !frame?.state.trip;
    if (!(frame?.bookmarks > previous?.bookmarks)) return;
    this.show(true);
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.show(false), SAVED_MS);
  }

  show(saved) {
    this.element.classList.toggle("saved", saved);
    fill(this.mark, icon(saved ? "check" : "bookmark"));
    setText(this.word, saved ? "Saved" : "Bookmark");
  }
}
