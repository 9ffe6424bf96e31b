// The parked screen's trip: its map, its score and its tip.
import { fill, h } from "/static/dom.js";
import { dateTime, distance, duration, isDate } from "/static/format.js";
import { icon } from "/static/icons.js";
import { ColorMap } from "/static/map.js";
import { Route } from "/static/route.js";
import { token } from "/static/settings.js";
import { dot, font, line, write } from "/static/surface.js";
import { eventLook } from "/static/words.js";
import { chip, empty, legend } from "./parts.js";

const POLL_MS = 2000;
const POLLS_AFTER_CHANGE = 10; // the database follows the frames by a second or so
const GRADES = [[90, "good", "Smooth"], [70, "warn", "Fair"], [0, "bad", "Rough"]];
const LISTED = 3;
const PINNED = ["bookmark", "impact"]; // besides the tip's places; more would hide the route
const PIN_RADIUS = 13, PIN_OFFSETS = [[0, -26], [0, 26], [26, -18], [-26, -18], [26, 18], [-26, 18]];

const zoom = () => parseFloat(getComputedStyle(document.documentElement).fontSize) / 16;

// It grows with the page, and the tip's places are numbered on it.
class TripMap extends ColorMap {
  places = [];

  view({ width, height } = this.ground) {
    return super.view({ width: width / zoom(), height: height / zoom() });
  }

  paintGround(context) {
    context.scale(zoom(), zoom());
    super.paintGround(context);
  }

  paintAbove(context) {
    if (!this.route?.placed.length) return;
    context.scale(zoom(), zoom());
    context.font = font(15, 700);
    const view = this.view(this.above), taken = [...this.pins];
    this.places.forEach((place, index) => {
      const at = this.route.at(place.tick);
      if (!at) return;
      const foot = view.pixel(at.x, at.y), heads = PIN_OFFSETS.map(([dx, dy]) => ({ x: foot[0] + dx, y: foot[1] + dy }));
      const { x, y } = heads.find((head) => taken.every((pin) => Math.hypot(pin.x - head.x, pin.y - head.y) > 2 * PIN_RADIUS)) ?? heads[0];
      taken.push({ x, y });
      line(context, [[x, y], foot], token("ink"), 1.5);
      dot(context, x, y, PIN_RADIUS, token("ink"), token("casing"));
      write(context, index + 1, x, y + 1, token("on-ink"), "center");
    });
  }
}

export class TripPanels {
  constructor(explainColors) {
    this.map = new TripMap({ margins: [44, 32, 44, 32] });
    this.map.element.append(h("button.explain", { onclick: explainColors }, chip("info", "Colours")));
    this.title = h("header");
    this.nothing = h(".nothing");
    this.route = h("section.card.route", this.title, this.map.element, this.nothing);
    this.verdict = h("section.card.verdict");
    this.summary = {};
    this.polls = 0;
    this.render();
    addEventListener("settings", () => this.render());
    setInterval(() => this.parked && (this.state.trip || this.polls-- > 0) && this.load(), POLL_MS);
  }

  // `afresh` says that the page was moving or disconnected just before.
  update(state, parked, afresh) {
    const changed = afresh || state.trip !== this.state?.trip || state.driver !== this.state?.driver;
    Object.assign(this, { state, parked });
    if (!parked || !changed) return;
    this.polls = POLLS_AFTER_CHANGE;
    this.load();
  }

  async load() {
    if (this.loading) return;
    this.loading = true;
    const address = `/trip?known=${encodeURIComponent(this.summary.version ?? "")}`;
    const summary = await fetch(address, { signal: AbortSignal.timeout(20_000) }).then((reply) => reply.json()).catch(() => null);
    this.loading = false;
    if (summary && (summary.problem || summary.version !== this.summary.version)) this.summary = summary;
    this.render();
  }

  render() {
    const { trip, segments, events, score, shortest, problem, version } = this.summary;
    this.route.classList.toggle("alone", !trip);
    this.title.hidden = this.map.element.hidden = this.verdict.hidden = !trip;
    this.nothing.hidden = Boolean(trip);
    if (problem) return fill(this.nothing, empty("storage", "The trip cannot be shown", problem));
    if (!trip) return fill(this.nothing, version && [empty("route", "Ready to drive", "Your map, score and tip will appear here when you park."), legend()]);
    const current = trip.id === this.state?.trip, length = `${distance(trip.distance)} · ${duration(trip.duration)}`;
    const details = current ? [length] : [length, isDate(trip.start) && dateTime(trip.start)];
    fill(this.title, h("h2", current ? "This trip" : "Last trip"), h("span.muted.clip", details.filter(Boolean).join(" · ")));
    fill(this.verdict, score.withheld ? withheld(score.withheld, shortest) : [grade(score), tip(score.tip)]);
    if (this.drawn === version) return;
    this.drawn = version;
    this.map.places = score.tip?.places ?? [];
    this.map.show(new Route(segments), events.filter((event) => PINNED.includes(event.kind)));
  }
}

function withheld(reason, shortest) {
  if (reason === "switched_off") return empty("gauge", "No scores", "Scores are switched off for this fleet.");
  if (reason === "proving_ground") return empty("flag", "Not scored", "This trip was driven in proving-ground mode.");
  return empty("gauge", "Too short to score", `A score needs at least ${distance(shortest)} of driving.`);
}

function grade({ value, deductions }) {
  const [, tone, word] = GRADES.find(([lowest]) => value >= lowest);
  const rows = deductions.map(({ kind, count, points }) => ({ text: eventLook(kind).text, count, points }));
  if (rows.length > LISTED) {
    const rest = rows.splice(LISTED - 1), total = (name) => rest.reduce((sum, row) => sum + row[name], 0);
    rows.push({ text: "Other events", count: total("count"), points: total("points") });
  }
  return h(".grade",
    h(".ring", { style: { "--share": value / 100, "--tone": `var(--${tone})` } }, h("strong.score.number", value), h("span", word)),
    h("ul.deductions", rows.length ? null : h("li", "No harsh events"), rows.map(({ text, count, points }) =>
      h("li", h("span.muted.number", `${count}×`), h("span.grow.clip", text), h("strong.number", points ? `−${points}` : "0")))));
}

function tip(advice) {
  if (!advice) return h(".tip", h("h3", icon("check"), "Nothing to improve"), h("p", "Keep driving like this."));
  const places = advice.places.map((place, index) =>
    h("li", h("b", index + 1), `at ${distance(place.distance)}`, place.count > 1 && ` (${place.count}×)`));
  return h(".tip", h("h3", icon("tip"), "Tip"), h("p", advice.text), h("ol.places", places));
}
