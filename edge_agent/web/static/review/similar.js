// "Find moments like this": the five seconds from the cursor on, as a search.
import { h } from "../dom.js";
import { clock } from "../format.js";
import { dialog } from "../parts.js";
import { labelStrips, results } from "../search/results.js";
import { TICK_HZ } from "../vocabulary.js";

export function findSimilar(model) {
  const { tick } = model;
  dialog("Moments like this", `The closest matches to the five seconds from ${clock(tick / TICK_HZ)}, from all trips.`, async () => {
    const found = await model.get("/similar", { tick });
    return [h(".card.padded.example", labelStrips(found.example, true)), results(found, (top) => model.get("/similar", { tick, top }))];
  });
}
