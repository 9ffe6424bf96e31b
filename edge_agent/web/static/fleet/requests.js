// Requests for full-rate data, and their downloads.
import { call, get } from "../api.js";
import { fill, h } from "../dom.js";
import { count, dateTime, duration, isDate } from "../format.js";
import { icon } from "../icons.js";
import { badge, button, empty, heading, keepFresh, table, toast } from "../parts.js";
import { tripPath } from "../review/naming.js";
import { link, site } from "../shell.js";
import { TICK_HZ } from "../vocabulary.js";

const PAGE = 20;
const STATES = { waiting: ["Waiting for the vehicle", "warn", "clock"], ready: ["Ready", "good", "check"], unavailable: ["No longer on the vehicle", "bad", "close"] };

export const requestsPage = { path: "requests", text: "Requests", icon: "download", show };

function show({ parameters: { cursor }, signal }) {
  const opened = new Map();
  return keepFresh(signal, () => get("/api/v1/requests", { limit: PAGE, cursor }, signal), ({ items, next }, page, refresh) => {
    const none = h(".card", empty("download", "No requests yet", "Ask for the full data of search results, or of a trip from its page.", h("a.button", { href: "#/search" }, "Search")));
    fill(
      page,
      heading("Requests", "Full-rate data leaves a vehicle only when someone asks for it."),
      items.length ? items.map((request, index) => card(request, opened, index === 0, refresh)) : none,
      next && h("a.button.centred", { href: link("/requests", { cursor: next }) }, "Older requests"),
    );
  });
}

function card({ id, user, created, state, stretches }, opened, newest, refresh) {
  const path = `/api/v1/requests/${id}`, ready = stretches.filter((one) => one.state === "ready").length;
  const file = (one, name, text) => h("a.button.quiet", { href: `${path}/stretches/${one.number}/${name}.csv`, download: true }, icon("download"), text);
  const moment = (one) => h("a.link", { href: link(tripPath({ id: one.trip }), { vehicle: one.vehicle, time: one.start }) }, isDate(one.start) ? dateTime(one.start) : `Trip ${one.trip.slice(0, 8)}`);
  const columns = [
    ["Vehicle", (one) => h(".clip", one.vehicle)],
    ["From", moment, "number"],
    ["Length", (one) => duration(one.end - one.start + 1 / TICK_HZ), "number"],
    ["State", (one) => badge(...STATES[one.state])],
    ["", (one) => one.state === "ready" && [one.objects > 0 && file(one, "objects", "Objects"), file(one, "ticks", "Signals")], "number.end.files"],
  ];

  function withdraw() {
    if (confirm("Withdraw this request, and delete its data from the server?")) call("DELETE", path).then(refresh, (error) => toast(error.message));
  }

  const words = h(".grow", h("h2", count(stretches.length, "excerpt")), h("p.small.muted.clip", `${dateTime(created)} · ${user}`));
  const progress = state === "waiting" && ready ? badge(`${ready} of ${stretches.length} ready`, "warn", "clock") : badge(...STATES[state]);
  const command = h(".grow.command", h("code", `edge-agent fleet download ${id} --server ${location.origin}`), h("p.small.muted", "Saves every table. It takes your token from EDGE_AGENT_TOKEN, or from --token-file FILE."));
  const tools = h(".row.wrap.padded", command, user === site.user && button("close", "Withdraw", withdraw));
  const ontoggle = ({ target }) => opened.set(id, target.open);
  return h("details.card.request", { open: opened.get(id) ?? newest, ontoggle }, h("summary.row.padded", icon("back"), words, progress), table(columns, stretches), tools);
}
