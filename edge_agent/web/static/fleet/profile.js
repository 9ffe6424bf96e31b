// How one driver or vehicle drives: in figures, week by week, and against the rest of the fleet.
import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { count, distance, duration, fixed, longUnit } from "../format.js";
import { icon } from "../icons.js";
import { empty, heading, table, toast } from "../parts.js";
import { tripCards } from "../review/trips.js";
import { link, setTitle } from "../shell.js";
import { eventLook } from "../words.js";
import { shares, weekChart } from "./charts.js";
import { driverActions } from "./people.js";

const PERIODS = { "": "All time", 7: "Last 7 days", 30: "Last 30 days", 90: "Last 90 days" };

export function statistics(figures) {
  return h(".statistics", figures.map(([name, value, remark]) => h(".card", h("h3.clip", name), h("strong.number", value), remark && h("span.small.muted", remark))));
}

// `subject` is "driver" or "vehicle"; `above` goes between the heading and the figures.
export async function showProfile(subject, { name, days = "" }, signal, above) {
  setTitle(name);
  const since = days > 0 ? new Date(Date.now() - days * 86400e3).toISOString() : null;
  const nothing = since && h(".card", empty("clock", "No trips in this period", "Choose a longer one.")), summary = h(".contents");
  const read = () => get(`/api/v1/${subject}s/profile`, { name, since }, signal).catch((error) => (error.status === 404 ? null : Promise.reject(error)));
  const summarize = async () => fill(summary, await read().then((profile) => (profile ? figures(profile) : nothing)));
  const [trips] = await Promise.all([tripCards({ [subject]: name }, signal, () => summarize().catch((error) => signal.aborted || toast(error.message))), summarize()]);
  const options = Object.entries(PERIODS).map(([value, text]) => h("option", { value, selected: value === days }, text));
  const period = h("select", { "aria-label": "Period", onchange: () => location.assign(link(`/${subject}s`, { name, days: period.value })) }, options);
  const search = h("a.button", { href: link("/search", { [subject]: name }) }, icon("search"), "Search these trips");
  return h(".page", heading(name, `${subject === "driver" ? "Driver" : "Vehicle"} profile`, period, search, subject === "driver" && driverActions(name)), above, summary, h("h2", "Trips"), trips);
}

// The API gives rates per 100 km.
const rate = (per100km) => (per100km == null ? null : (per100km * longUnit().metres) / 1000);
const rateName = () => `per 100 ${longUnit().name}`;
const rank = (place) => place && `${place.rank} of ${place.of}`;

function figures(profile) {
  const { following, place, trend } = profile, total = place.total_events_per_100km, headway = place["following.headway"];
  const change = trend === null ? null : `${trend > 0 ? "Rising" : trend < 0 ? "Falling" : "Changing"} by ${fixed(Math.abs(rate(trend)), 1)} a week`;
  const weeks = profile.weeks.map((week) => ({ monday: week.monday, value: rate(week.total_events_per_100km), remark: distance(week.kilometres * 1000) }));
  return [
    statistics([
      ["Distance", distance(profile.kilometres * 1000), count(profile.trips, "trip")],
      ["Time", duration(profile.hours * 3600)],
      [`Events ${rateName()}`, fixed(rate(profile.total_events_per_100km), 1), total ? `Fleet median ${fixed(rate(total.fleet_median), 1)} · place ${rank(total)}` : "Not ranked"],
      ["Headway", following ? `${fixed(following.headway, 1)} s` : "–", following ? headway && `Fleet median ${fixed(headway.fleet_median, 1)} s · place ${rank(headway)}` : "No vehicle ahead was measured"],
    ]),
    h(
      ".halves",
      h("section.card.padded.stack", h(".row", h("h2.grow", `Events ${rateName()}, by week`), h("span.small.muted", change)), weeks.length ? weekChart(weeks) : empty("clock", "No dates", "These trips come from recordings without a clock.")),
      eventTable(profile),
    ),
    h("section.card.padded.behaviour", shares("action", "Steering and pedals", profile), shares("intention", "Manoeuvres", profile), shares("attention", "Attention", profile)),
  ];
}

function eventTable({ events, events_per_100km: rates, place }) {
  const kinds = Object.keys(events).sort((a, b) => events[b] - events[a]), placeOf = (kind) => place[`events_per_100km.${kind}`];
  if (!kinds.length) return h(".card.middle", empty("check", "No events", "Nothing harsh or unusual happened."));
  const named = ({ text, tone, icon: name }) => h(".row", h(`span.mark.${tone}`, icon(name)), h("span.clip", text));
  return table([
    ["Event", (kind) => named(eventLook(kind))],
    ["Count", (kind) => events[kind].toLocaleString("en"), "number.end"],
    [rateName().replace("p", "P"), (kind) => fixed(rate(rates[kind]), 1), "number.end"],
    ["Fleet median", (kind) => fixed(rate(placeOf(kind)?.fleet_median), 1), "number.end"],
  ], kinds);
}
