// The same question ranked twice: with context scoring, and with each page judged by itself.

import { postJson } from "../lib/api.js";
import { openHit } from "../lib/asking.js";
import { el, fill, parts, setOpen } from "../lib/dom.js";
import { state, update, watch } from "../lib/state.js";
import { hitCard } from "./hits.js";

export function mount(panel) {
  const ui = parts(panel);
  ui.dialog.addEventListener("close", () => update({ comparing: false }));
  watch(["comparing"], () => {
    setOpen(ui.dialog, state.comparing);
    if (state.comparing) draw(ui).catch(({ message }) => (ui.verdict.textContent = message));
  });
}

async function draw(ui) {
  const { result, asked } = state;
  ui.verdict.textContent = "Ranking the pages alone…";
  fill(ui.withContext);
  fill(ui.alone);
  const alone = await postJson("search", { query: result.query, docs: asked.docs, context: false });
  if (result !== state.result) return;
  const was = (hit) => rankIn(alone.hits, hit);
  fill(
    ui.withContext,
    result.hits.map((hit, index) => row(hit, index + 1, move(was(hit), index + 1))),
  );
  fill(
    ui.alone,
    alone.hits.map((hit, index) => row(hit, index + 1, null)),
  );
  ui.verdict.textContent = verdict(result.hits[0], was(result.hits[0]), alone.hits.length);
}

/** From 1; 0 if the page is not listed. */
const rankIn = (hits, { doc, page }) =>
  hits.findIndex((hit) => hit.doc === doc && hit.page === page) + 1;

function move(was, now) {
  const text = !was ? "new" : was === now ? "same" : `${was > now ? "up" : "down"} from ${was}`;
  return el("span", { class: `move small ${!was || was > now ? "gained" : "faint"}` }, text);
}

function verdict({ page }, was, listed) {
  if (was === 1) return `Page ${page} comes first either way.`;
  const place = was ? `would rank ${was}` : `would not be in the first ${listed}`;
  return `Judged by its own words only, page ${page} ${place}.`;
}

function row(hit, rank, note) {
  const onclick = () => {
    update({ comparing: false });
    openHit(hit);
  };
  return el("li", {}, hitCard(hit, rank, { note, onclick }));
}
