// The list of trips, each as a small colour map.
import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { count, distance, duration } from "../format.js";
import { ColorMap } from "../map.js";
import { badge, button, empty, fact, heading, keepFresh, toast } from "../parts.js";
import { paintColors } from "../ribbons.js";
import { Route } from "../route.js";
import { site } from "../shell.js";
import { Surface } from "../surface.js";
import { TICK_HZ } from "../vocabulary.js";
import { owner, tripBadges, tripLink, tripPath, tripTitle } from "./naming.js";
import { scoreBadge } from "./score.js";
import { showTrip } from "./trip.js";

const TRIPS_PER_PAGE = 24, TRIPS_PER_REQUEST = 240;
const SKETCH_RETRY_MS = 5000;

export const tripsPage = { path: "trips", text: "Trips", icon: "route", show: (page) => (page.id ? showTrip(page) : showTrips(page)) };

async function showTrips({ parameters: { vehicle, driver }, signal }) {
  const chosen = [vehicle, driver].filter(Boolean).join(", ");
  const everyone = chosen && h("a.button", { href: "#/trips" }, "Show all trips");
  return h(".page", heading(chosen ? `Trips of ${chosen}` : "Trips", "Newest first. The colours show how each stretch was driven.", everyone || null), await tripCards({ vehicle, driver }, signal));
}

// Calls changed() whenever the list changes.
export async function tripCards(filters, signal, changed) {
  // A sketch takes reading the whole trip, so only those that come into view are fetched.
  const visible = new IntersectionObserver((entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      visible.unobserve(target);
      target.sketch().then((worked) => worked || setTimeout(() => target.isConnected && visible.observe(target), SKETCH_RETRY_MS));
    }
  }, { rootMargin: "300px" });
  signal.addEventListener("abort", () => visible.disconnect());
  const cards = h(".cards"), more = button(null, "Show more", null, "centred");
  const how = site.fleet ? "They appear here as soon as a vehicle syncs." : ["Record one with ", h("code", "edge-agent run"), ", or add a recording with ", h("code", "edge-agent replay"), "."];
  let wanted = TRIPS_PER_PAGE, tiles = new Map();

  // All that is shown is read each time, since a trip may arrive, end or be erased anywhere in the list.
  async function read() {
    const found = { trips: [], more: true };
    while (found.more && found.trips.length < wanted) {
      const skip = found.trips.length, page = await get("/review/trips", { ...filters, skip, top: Math.min(wanted - skip, TRIPS_PER_REQUEST) }, signal);
      found.trips.push(...page.trips);
      found.more = page.more;
    }
    return found;
  }

  // Tiles stay in the page, and so keep their sketches and the keyboard's focus.
  function draw(found, element, refresh) {
    if (element.children.length) changed?.();
    const before = tiles;
    tiles = new Map();
    for (const trip of found.trips) {
      const tile = before.get(tripLink(trip)) ?? card(trip, signal);
      if (tile.update(trip)) visible.observe(tile);
      tiles.set(tripLink(trip), tile);
    }
    for (const [, tile] of [...before].filter(([key]) => !tiles.has(key))) {
      visible.unobserve(tile);
      tile.remove();
    }
    [...tiles.values()].forEach((tile, place) => cards.children[place] === tile || cards.insertBefore(tile, cards.children[place] ?? null));
    more.hidden = !found.more;
    more.onclick = () => {
      wanted = found.trips.length + TRIPS_PER_PAGE;
      refresh().catch((error) => toast(error.message));
    };
    if (!tiles.size) fill(element, h(".card", empty("route", "No trips yet", how)));
    else if (!before.size) fill(element, cards, more);
  }

  return Object.assign(await keepFresh(signal, read, draw), { className: "stack" });
}

function card(trip, signal) {
  const map = new ColorMap({ small: true, ends: true, margins: [24, 24, 20, 24] }), corner = h(".corner"), text = h(".text");
  const ribbon = new Surface((context, width, height) => {
    paintColors(context, map.route?.segments ?? [], { first: 0, ticks: trip.ticks }, width, 0, height);
  });
  ribbon.canvas.className = "ribbon";
  let shown, sketched;

  function write() {
    fill(corner, tripBadges(trip), sketched === null && badge("No preview", "warn"));
    fill(
      text,
      h(".row", h("h2.clip.grow", tripTitle(trip)), sketched && scoreBadge(sketched.score)),
      h(".facts", fact("route", distance(trip.distance)), fact("clock", duration(trip.ticks / TICK_HZ)), sketched?.events > 0 && fact("flag", count(sketched.events, "event"))),
      h(".facts", trip.vehicle && fact("car", trip.vehicle), fact("driver", trip.driver ?? "Unknown driver")),
    );
  }

  // Gives whether anything is new.
  function update(latest) {
    if (JSON.stringify(latest) === shown) return false;
    shown = JSON.stringify((trip = latest));
    write();
    return true;
  }

  async function sketch() {
    sketched = await get(`/review${tripPath(trip)}/sketch`, owner(trip), signal).catch(() => null);
    write();
    if (!sketched) return false;
    map.show(new Route(sketched.segments));
    ribbon.redraw();
    return true;
  }

  return Object.assign(h("a.card.tile", { href: tripLink(trip) }, map.element, ribbon.canvas, text, corner), { update, sketch });
}
