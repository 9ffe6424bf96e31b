// Moments that a search found, each a small colour map that opens the trip there.
import { call } from "../api.js";
import { fill, h, setText } from "../dom.js";
import { requestFullData } from "../fleet/ask.js";
import { clock, count, dateTime, isDate, speed } from "../format.js";
import { ColorMap } from "../map.js";
import { badge, button, empty, fact, toast } from "../parts.js";
import { simulatedBadge, tripLink } from "../review/naming.js";
import { paintLabels, runsOf, TICKS_PER_STEP } from "../ribbons.js";
import { boundsOf, Route } from "../route.js";
import { site } from "../shell.js";
import { Surface } from "../surface.js";
import { TICK_HZ } from "../vocabulary.js";
import { sentence } from "../words.js";
import { STEPS } from "./description.js";
import { saveCsv, saveJson } from "./export.js";

const CLIP_TICKS = STEPS * TICKS_PER_STEP;
const AROUND_S = 4;
const PAGE = 24, MOST = 240;

// `ask(top)` gives the same search with more results. `whyNone` is for a search that has none.
export function results(first, ask, whyNone = "No other moment has any of these labels.") {
  if (!first.moments.length) return h(".card", empty("search", "No moment matches", whyNone));
  const element = h(".stack");

  function show({ moments, cells }, top) {
    const cards = moments.map((moment) => card(moment, cells));
    const chosen = (otherwise = moments) => {
      const ticked = moments.filter((_, index) => cards[index].querySelector("input").checked);
      return ticked.length ? ticked : otherwise;
    };
    const complete = moments.filter((moment) => !moment.lacks?.length);
    // Full data costs the vehicles' data budgets, so moments that lack something are asked for only if ticked.
    const request = button("sync", "", () => requestFullData(chosen(complete)));
    const recount = () => {
      const { length } = chosen(complete);
      request.disabled = !length;
      setText(request.lastChild, length ? `Request full data for ${length}` : "Tick to request full data");
    };
    recount();
    const exact = moments.filter((moment) => !moment.distance).length;
    const tools = h(
      ".row.wrap",
      h(".grow.tally", h("h2", count(moments.length, "moment")), h("p.small.muted", `Closest first; ${exact === moments.length ? "all" : exact || "none"} exact. Tick some to export only those.`)),
      button("download", "CSV", () => save("csv", chosen())),
      button("download", "JSON", () => save("json", chosen())),
      site.fleet && request,
    );
    const more = () => ask(top + PAGE).then((found) => show(found, top + PAGE), (error) => toast(error.message));
    fill(element, tools, shortfall(moments, complete), h(".cards.moments", { onchange: recount }, cards), moments.length === top && top < MOST && button(null, "Show more", more, "centred"));
  }

  show(first, PAGE);
  return element;
}

function shortfall(moments, complete) {
  if (complete.length === moments.length) return null;
  const shared = moments[0].lacks.filter((lack) => moments.every(({ lacks }) => lacks.includes(lack)));
  const text = complete.length
    ? `${complete.length} of these ${complete.length === 1 ? "has" : "have"} everything you asked for. The others say what they lack.`
    : `None of these has everything you asked for${shared.length ? `: ${shared.join(", ")}` : ""}. They are only the closest.`;
  return h("p.shortfall.warn", text);
}

async function save(format, moments) {
  try {
    if (site.fleet) await call("POST", "/api/v1/exports", {}, { body: { format, moments: moments.length } });
    (format === "csv" ? saveCsv : saveJson)(moments);
  } catch (error) {
    toast(error.message);
  }
}

function card(moment, cells) {
  const { tick, time, vehicle, driver } = moment, route = new Route(moment.segments);
  const ticks = Array.from({ length: 2 * AROUND_S + 6 }, (_, second) => tick + (second - AROUND_S) * TICK_HZ);
  const places = ticks.map((one) => route.at(one)).filter(Boolean).map(({ x, y }) => [x, y]);
  const map = new ColorMap({ small: true, margins: [30, 16, 14, 16] }).show(route, [], places.length ? boundsOf(places) : route.bounds).setCursor(tick + CLIP_TICKS / 2);
  const title = isDate(time) ? dateTime(time) : `Trip ${moment.trip.slice(0, 8)} at ${clock(tick / TICK_HZ)}`;
  const share = moment.distance ? badge(`${Math.floor(100 * (1 - moment.distance / cells))}% match`) : badge("Exact", "good");
  const match = moment.lacks?.length ? badge(sentence(moment.lacks.join(", ")), "warn") : share;
  const text = h(".text", h(".row", h("strong.clip.grow", title), h("span.muted.number.small", speed(moment.speed))), h(".facts", vehicle && fact("car", vehicle), fact("driver", driver ?? "Unknown driver")), labelStrips(moment));
  const opener = h("a", { href: tripLink({ id: moment.trip, vehicle }, tick) }, map.element, text, h(".corner", simulatedBadge(moment.models), match));
  return h(".card.tile", opener, h("input.tick", { type: "checkbox", "aria-label": `Choose ${title}` }));
}

// The moment's own labels, a strip for each kind that it has.
export function labelStrips({ labels }, named = false) {
  const strips = Object.entries(labels).map(([kind, codes]) => {
    const runs = runsOf(codes), axis = { first: 0, ticks: CLIP_TICKS };
    if (!runs.length) return null;
    return [named && h("h3", sentence(kind)), new Surface((context, width, height) => paintLabels(context, kind, runs, axis, width, 0, height), sentence(kind)).canvas];
  });
  return h(".strips", strips);
}
