// The parked screen's sheets. Each takes the daemon's state and gives its title and content.
import { h } from "/static/dom.js";
import { icon } from "/static/icons.js";
import { send } from "./link.js";
import { empty, isPrivate, legend, partsOf } from "./parts.js";
import { chime, prefer, preference } from "./preferences.js";

const option = (name, text, chosen, onclick) =>
  h("button.tile.option", { "aria-pressed": String(chosen), onclick }, icon(chosen ? "check" : name), h("span", text));

export function drivers(state, sheet) {
  if (isPrivate(state)) return ["Who is driving?", empty("lock", "Private mode is on", "No driver is stored. To pick a name, switch it off in the settings.")];
  const pick = (name) => (state.driven && name !== state.driver ? sheet.open(since(name)) : choose(name, false, sheet));
  const none = empty("driver", "No drivers are listed", "Names come from drivers under [display] in the configuration.");
  return ["Who is driving?", !state.drivers.length ? none : h(".options",
    state.drivers.map((name) => option("driver", name, name === state.driver, () => pick(name))),
    option("none", "Not saying", state.driver == null, () => pick(null)))];
}

// Driving that is already done goes to a name only if someone says so.
const since = (name) => (state, sheet) => [name ?? "Not saying", h(".options.wide",
  option("next", "From now on", false, () => choose(name, false, sheet)),
  option("route", "For the trip so far as well", false, () => choose(name, true, sheet)))];

function choose(name, wholeTrip, sheet) {
  send({ do: "driver", name, whole_trip: wholeTrip });
  sheet.close();
}

export const colors = () => ["What the colours mean", legend()];

export function sensors(state) {
  const parts = partsOf(state.health).sort((one, other) => !one.problem - !other.problem);
  const row = (name, tone, title, text) => h("li.card", h(`span.mark.${tone}`, icon(name)), h(".grow", h("h2", title), text && h("p.muted", text)));
  return ["Sensors and sync", h("ul.parts",
    state.notices.filter(({ tone }) => tone !== "info").map(({ icon: name, tone, text }) => row(name, tone, text)),
    parts.map(({ name, icon: picture, problem }) => row(problem ? "warning" : picture, problem ? "warn" : "good", name, problem ?? "No problem")),
    state.notices.filter(({ tone }) => tone === "info").map(({ icon: name, text }) => row(name, "info", text)))];
}

export function settings(state, sheet) {
  const choice = (title, name, options) => h(".choice", { role: "group", "aria-label": title }, h("h2", title),
    options.map(([value, text]) => h("button.tile", { "aria-pressed": String(preference(name) === value), onclick: () => {
      prefer(name, value);
      if (name === "sound") chime();
      sheet.render();
    } }, text)));
  const switches = Object.entries(state.controls).map(([name, { text, hint, icon: picture, on }]) =>
    h("button.tile.switch", { role: "switch", "aria-checked": String(on), onclick: () => send({ do: "switch", name, on: !on }) },
      icon(picture), h("span.grow", h("strong", text), h("span.muted", hint)), h("span.lever")));
  return ["Settings", h(".settings", switches,
    choice("Theme", "theme", [["auto", "Automatic"], ["day", "Day"], ["night", "Night"]]),
    choice("Units", "units", [["km/h", "km/h"], ["mph", "mph"]]),
    choice("Sound", "sound", [[false, "Off"], [true, "On"]]))];
}
