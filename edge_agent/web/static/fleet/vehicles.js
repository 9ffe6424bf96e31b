// The vehicles and their health, those that need attention first.
import { get, getAll } from "../api.js";
import { fill, h } from "../dom.js";
import { ago, count, dateTime, duration } from "../format.js";
import { badge, empty, heading, keepFresh, table } from "../parts.js";
import { simulatedBadge } from "../review/naming.js";
import { link } from "../shell.js";
import { sentence } from "../words.js";
import { vehicleTags } from "./annotate.js";
import { devicesSection, inviteButton } from "./devices.js";
import { showProfile, statistics } from "./profile.js";

const ONLINE_S = 5 * 60;
const SILENT_S = 3 * 86400; // a car may rest for a weekend
const DEVICE_ICONS = ["can", "gps", "imu", "camera", "sync", "storage"];

export const vehiclesPage = { path: "vehicles", text: "Vehicles", icon: "car", roles: ["analyst", "administrator"], show: (page) => (page.parameters.name ? showVehicle(page) : showVehicles(page)) };

// Ages go by the server's clock, which a browser's need not agree with.
async function read(parameters, signal) {
  const [vehicles, { now }] = await Promise.all([getAll("/api/v1/vehicles", parameters, signal), get("/review/site", {}, signal)]);
  return vehicles.map((vehicle) => {
    const age = vehicle.last_seen === null ? null : 60 * Math.floor(Math.max(now - vehicle.last_seen, 0) / 60);
    return { ...vehicle, age, problems: problemsOf(vehicle, age) };
  });
}

function problemsOf(vehicle, age) {
  return [
    ...vehicle.failing.map((device) => `${deviceName(device)}: ${vehicle.devices[device]}`),
    vehicle.duplicated && "Two devices take turns under this name; enrol each as a vehicle of its own",
    age > SILENT_S && `Last heard from ${ago(age)}`,
    vehicle.rejected > 0 && `${count(vehicle.rejected, "upload")} rejected`,
    vehicle.budget_bytes && vehicle.month_bytes >= vehicle.budget_bytes && "This month's data budget is used up",
  ].filter(Boolean);
}

const deviceName = (name) => sentence(name).replace(/^(can|gps|imu)\b/i, (word) => word.toUpperCase());

function status({ age, problems }) {
  if (problems.length) return badge("Needs attention", "bad", "warning");
  if (age === null) return badge("Never synced", "", "clock");
  return age < ONLINE_S ? badge("Online", "good", "check") : badge("Resting", "", "parked");
}

function devices(vehicle) {
  const chip = ([name, state]) => {
    const icon = state === "ok" ? DEVICE_ICONS.find((known) => name.toLowerCase().startsWith(known)) ?? "check" : "warning";
    return Object.assign(badge(deviceName(name), state === "ok" ? "" : "bad", icon), { title: state });
  };
  return vehicle.devices ? h(".row.wrap.devices", Object.entries(vehicle.devices).map(chip)) : h("span.muted", "Not reported");
}

const lastSync = ({ age, last_seen }) => (age === null ? "Never" : h("span", { title: dateTime(last_seen) }, sentence(ago(age))));
const backlog = (vehicle) => (vehicle.backlog_trips ? `${count(vehicle.backlog_trips, "trip")}, ${duration(vehicle.backlog_seconds)}` : "Nothing");
const megabytes = (bytes) => `${(bytes / 1e6).toLocaleString("en", { maximumFractionDigits: 1 })} MB`;

const COLUMNS = [
  ["Vehicle", (one) => [h(".row", h("a.clip.name", { href: link("/vehicles", { name: one.name }) }, one.name), simulatedBadge(one.models)), one.profile && h(".small.muted.clip", one.profile)]],
  ["State", (one) => [status(one), one.problems.map((text) => h(".small.muted.clip.problem", { title: text }, text))]],
  ["Sensors", devices],
  ["Last sync", lastSync, "number"],
  ["Left to upload", (one) => (one.age === null ? "–" : backlog(one)), "number"],
  ["Agent", (one) => h(".clip.muted", one.agent ?? "–")],
];

function showVehicles({ signal }) {
  return keepFresh(signal, () => read({}, signal), (vehicles, page) => {
    const how = ["Make a code with ", h("code", "edge-agent fleet invite NAME"), ", and enrol the vehicle with it."];
    if (!vehicles.length) return fill(page, heading("Vehicles", null, inviteButton()), h(".card", empty("car", "No vehicles yet", how)));
    const tally = (chosen) => vehicles.filter(chosen).length;
    const waiting = vehicles.reduce((sum, one) => sum + one.backlog_seconds, 0);
    fill(
      page,
      heading("Vehicles", "As each last reported.", inviteButton()),
      statistics([
        ["Vehicles", vehicles.length],
        ["Online now", tally((one) => one.age !== null && one.age < ONLINE_S)],
        ["Need attention", tally((one) => one.problems.length)],
        ["Driving left to upload", waiting ? duration(waiting) : "None"],
      ]),
      table(COLUMNS, vehicles.toSorted((a, b) => !a.problems.length - !b.problems.length)),
    );
  });
}

async function showVehicle({ parameters, signal }) {
  const { name } = parameters, health = await keepFresh(signal, () => read({ name }, signal), ([vehicle], element) => vehicle && drawHealth(vehicle, element));
  if (!health.children.length) return empty("car", "There is no such vehicle", name, h("a.button", { href: "#/vehicles" }, "All vehicles"));
  health.className = "card padded stack";
  return showProfile("vehicle", parameters, signal, [health, await vehicleTags(name, signal), await devicesSection(name, signal)]);
}

function drawHealth(vehicle, element) {
  const facts = [
    ["Sensors", devices(vehicle)],
    ["Last sync", lastSync(vehicle)],
    ["Left to upload", backlog(vehicle)],
    vehicle.budget_bytes && ["Data this month", `${megabytes(vehicle.month_bytes)} of ${megabytes(vehicle.budget_bytes)}`],
    ["Agent", vehicle.agent ?? "–"],
    ["Profile", vehicle.profile ?? "None"],
    ...Object.entries(vehicle.models).filter(([kind]) => kind !== "simulation").map(([kind, version]) => [`${sentence(kind)} model`, version]),
  ];
  fill(
    element,
    h(".row", h("h2", "Health"), status(vehicle), simulatedBadge(vehicle.models)),
    vehicle.problems.map((text) => h("p.bad.alarm", text)),
    h("dl.health", facts.filter(Boolean).map(([name, value]) => h("div", h("dt.small.muted.clip", name), h("dd", value)))),
  );
}
