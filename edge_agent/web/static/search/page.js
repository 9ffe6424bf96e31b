// The search page. The description is the one truth: the timeline writes it, and shows how the server read it.
import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { icon } from "../icons.js";
import { button, empty, heading, load } from "../parts.js";
import { remember } from "../shell.js";
import { Builder } from "./builder.js";
import { filterForm } from "./filters.js";
import { results } from "./results.js";

const EXAMPLES = {
  "Left turn with a pedestrian": "intention=left_turn attention=person",
  "Braking into a right turn": "action=brake for=2s then intention=right_turn",
  "Lane change": "intention=lane_change",
  "Brake, then speed up": "action=brake then action=accelerate",
  "Harsh braking": "event=harsh_braking",
};

const MARKS = /\b(event|tag)=\S+/gi; // the timeline does not show these terms, and must not lose them

export const searchPage = { path: "search", text: "Search", icon: "search", show };

// One matching label makes a result, so asking for fewer would not help.
function whyNone(query, filters) {
  const filtered = Object.values(filters).some((value) => value.trim());
  return [
    `Nothing like this was recorded${filtered ? " within these filters" : ""}.`,
    /\battention\s*=/i.test(query) && "Only trips with a camera have attention.",
  ].filter(Boolean).join(" ");
}

async function show({ parameters, signal }) {
  const found = h(".stack"), filters = await filterForm(parameters, signal);
  const text = h("input.grow", { name: "query", value: parameters.query, "aria-label": "Description", placeholder: "action=brake then intention=left_turn", autocomplete: "off", spellcheck: "false" });
  const builder = new Builder((description) => search([description, ...(text.value.match(MARKS) ?? [])].join(" ")));

  function search(description = text.value) {
    const query = (text.value = description).trim(), wanted = filters.read();
    remember("/search", { query, ...wanted });
    if (!query) {
      builder.show();
      found.turn = null;
      return fill(found, empty("search", "Describe five seconds of driving", "Click or drag along a lane above to say what happens when, or start from an example."));
    }
    load(found, async () => {
      const ask = (top) => get("/review/search", { query, ...wanted, top }, signal), answer = await ask();
      if (query === text.value.trim()) builder.show(answer.wanted);
      return results(answer, ask, whyNone(query, wanted));
    });
  }

  const onsubmit = (event) => {
    event.preventDefault();
    search();
  };
  filters.element.addEventListener("change", () => search());
  const examples = Object.entries(EXAMPLES).map(([name, query]) => button(null, name, () => search(query), "example-query"));
  const line = h(".row.description", text, h("button.button.primary", icon("search"), "Search"));
  search();
  return h(
    ".page",
    heading("Search", "Find five-second moments by what the car did and what the driver had to watch."),
    h("form.card.query", { onsubmit }, builder.element, h(".stack.padded", line, h(".row.wrap", h("span.small.muted", "Try"), examples)), filters.element),
    found,
  );
}
