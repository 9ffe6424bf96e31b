// The frame around every page, and the choice of page by the address's fragment: #/trips/ID?t=12.5
import { address, get } from "./api.js";
import { fill, h } from "./dom.js";
import { speedUnit } from "./format.js";
import { icon } from "./icons.js";
import { empty, iconButton, load } from "./parts.js";
import { choose, imperial, theme } from "./settings.js";

// What the server says about itself: its `name` or the `user`, whether it is a `fleet`, and its base map's `tiles`.
export const site = {};

export const link = (path, parameters) => `#${address(path, parameters)}`;
export const setTitle = (text) => (document.title = `${text} · edge-agent`);

let shownHash;

// Changes the address without loading the page again, unless the user has just left: "hashchange" comes a little later.
export function remember(path, parameters) {
  if (location.hash !== shownHash) return;
  history.replaceState(null, "", link(path, parameters));
  shownHash = location.hash;
}

// `pages` are { path, text, icon, show }, and the first is the home page. show({ id, parameters, signal }) gives the
// page's content; `id` is what follows its path, and `signal` aborts when the user leaves. A page with `roles` is only for those.
export function start(pages, corner) {
  const main = h("main"), navigation = h("nav", { "aria-label": "Pages" }), tools = h(".row.tools");
  const brand = h("a.brand", { href: "#/" }, h("img", { src: "/static/logo.svg", alt: "" }), h("span", "edge-agent"));
  document.body.append(h("header.bar", brand, navigation, tools), main);
  let leaving = new AbortController();

  function showTools() {
    const night = theme() === "night";
    const toggleUnits = () => {
      choose({ units: imperial() ? "km/h" : "mph" });
      route();
    };
    fill(
      tools,
      corner(),
      h("button.button.quiet", { title: "Change units", onclick: toggleUnits }, speedUnit()),
      iconButton(night ? "sun" : "moon", night ? "Day theme" : "Night theme", () => choose({ theme: night ? "day" : "night" })),
    );
  }

  function route() {
    shownHash = location.hash;
    leaving.abort();
    const { signal } = (leaving = new AbortController());
    const [, path, id, query] = location.hash.match(/^#?\/?([^/?]*)\/?([^?]*)\??(.*)/);
    scrollTo(0, 0);
    load(main, async () => {
      if (!("tiles" in site)) Object.assign(site, await get("/review/site"));
      if (signal.aborted) return null;
      const allowed = pages.filter((one) => one.roles?.includes(site.role) ?? true);
      const page = path ? allowed.find((one) => one.path === path) : allowed[0];
      const tab = (one) => h("a", { href: `#/${one.path}`, title: one.text, "aria-current": one === page && "page" }, icon(one.icon), h("span", one.text));
      fill(navigation, allowed.map(tab));
      setTitle(page?.text ?? "Not found");
      showTools();
      if (!page) return empty("route", "There is no such page", "The link may be cut short.", h("a.button", { href: "#/" }, "Go to the start"));
      return page.show({ id, parameters: Object.fromEntries(new URLSearchParams(query)), signal });
    });
  }

  addEventListener("hashchange", route);
  addEventListener("settings", showTools);
  route();
}
