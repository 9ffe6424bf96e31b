// The screen for a parked car: the trip above, and the driver, sensors and settings below.
import { fill, h } from "/static/dom.js";
import { icon } from "/static/icons.js";
import { BookmarkButton, chip, isPrivate, onChange, partsOf } from "./parts.js";
import { colors, drivers, sensors, settings } from "./sheets.js";
import { TripPanels } from "./trip.js";

const MOST_CHIPS = 6;

class Sheet {
  element = h("dialog.sheet", { onclose: () => this.element.open || (this.content = null) });

  open(content) {
    this.content = content;
    this.render(0);
    if (!this.element.open) this.element.showModal();
  }

  close() {
    if (this.element.open) this.element.close();
  }

  render(scrolled = this.body?.scrollTop) {
    if (!this.content) return;
    const [title, content] = this.content(this.state, this);
    this.body = h(".content", { autofocus: true, tabindex: -1 }, content);
    fill(this.element, h("header", h("h1.clip", title), h("button.tile", { onclick: () => this.close() }, icon("close"), "Close")), this.body);
    this.body.scrollTop = scrolled;
  }
}

export class Parked {
  constructor() {
    this.trip = new TripPanels(() => this.sheet.open(colors));
    this.sheet = new Sheet();
    this.bookmark = new BookmarkButton();
    const opener = (kind, content, name) => h(`button.tile.${kind}`, { "aria-label": name, onclick: () => this.sheet.open(content) });
    this.driver = opener("driver", drivers);
    this.status = opener("status", sensors, "Sensors and sync");
    this.element = h("main.parked", { hidden: true }, this.trip.route, this.trip.verdict,
      h("nav", this.driver, this.status, this.bookmark.element, fill(opener("square", settings, "Settings"), icon("sliders"))),
      this.sheet.element);
    this.showState = onChange((state) => {
      this.driver.classList.toggle("wanted", state.driver == null && state.drivers.length > 0 && !isPrivate(state));
      fill(this.driver, icon("driver"), h("span.grow", h("span.muted", "Driver"), h("strong", isPrivate(state) ? "Not stored" : state.driver ?? "Unknown")));
      const parts = partsOf(state.health).sort((one, other) => !one.problem - !other.problem);
      const rest = parts.length > MOST_CHIPS ? parts.splice(MOST_CHIPS - 1) : [];
      fill(this.status, parts.map(({ name, problem }) => chip(problem ? "warning" : "check", name, problem ? "warn" : "fine")),
        rest.length > 0 && chip("plus", `${rest.length} more`));
      this.sheet.state = state;
      this.sheet.render();
    });
  }

  // `frame` is null while the page is stale.
  update(frame, previous) {
    this.element.inert = !frame;
    this.bookmark.update(frame, previous);
    if (!frame?.parked) this.sheet.close();
    if (!frame) return;
    this.trip.update(frame.state, frame.parked, !previous?.parked);
    if (frame.parked) this.showState(frame.state);
  }
}
