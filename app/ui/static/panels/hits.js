// The ranked pages.

import { lenders, openHit } from "../lib/asking.js";
import { button, el, fill, onKey, parts } from "../lib/dom.js";
import { thumbnail } from "../lib/pages.js";
import { documents, remember, remembered, state, update, watch } from "../lib/state.js";
import { count, percent, printed } from "../lib/wording.js";
import { examples } from "./library.js";

export function mount(panel) {
  const ui = parts(panel);
  let cards = [];

  function draw() {
    const hits = state.result?.hits ?? [];
    const byDocument = Map.groupBy(hits, ({ doc }) => doc);
    const grouped = byDocument.size > 1 && remembered("grouped", false);
    const list = (some) =>
      el(
        "ol",
        {},
        some.map((hit) => el("li", {}, card(hit))),
      );
    const card = (hit) =>
      hitCard(hit, hits.indexOf(hit) + 1, { named: !grouped, onclick: () => openHit(hit) });
    const group = ([doc, some]) => [
      el(
        "h3",
        {},
        el("span", { class: "clipped" }, doc),
        el("span", { class: "faint" }, count(some.length, "page")),
      ),
      list(some),
    ];
    ui.section.hidden = !state.result;
    const weak = ui.title.classList.toggle("weak", hits.length > 0 && state.result.weak);
    ui.title.textContent = weak ? "Weak hits" : "Pages";
    ui.group.hidden = byDocument.size < 2;
    ui.group.ariaPressed = grouped;
    ui.compare.hidden = !hits.length;
    fill(ui.list, grouped ? [...byDocument].map(group) : hits.length ? list(hits) : nothingFound());
    cards = [...ui.list.querySelectorAll(".hit")];
    ui.scroll.scrollTo(0, 0);
    drawExamples(ui.examples, byDocument);
    markChosen();
  }

  function markChosen() {
    for (const card of cards) card.ariaCurrent = card.hit === state.hit;
  }

  function step(by) {
    const card = cards[cards.findIndex(({ hit }) => hit === state.hit) + by];
    if (!card || state.view !== "desk") return;
    card.focus();
    openHit(card.hit);
  }

  ui.group.addEventListener("click", () => {
    remember("grouped", !remembered("grouped", false));
    draw();
  });
  ui.compare.addEventListener("click", () => update({ comparing: true }));
  onKey("c", () => ui.compare.checkVisibility() && ui.compare.click());
  onKey("j", () => step(1));
  onKey("k", () => step(-1));
  watch(["result"], draw);
  watch(["hit"], markChosen);
  watch(["answer", "asking"], () =>
    ui.section.classList.toggle("stale", state.asking && !state.answer),
  );
}

function nothingFound() {
  const wider = state.asked?.docs.length && documents().length > state.asked.docs.length;
  const advice = wider ? "Try other words, or search all documents." : "Try other words.";
  return el("p", { class: "faint nothing" }, `No page matches. ${advice}`);
}

function drawExamples(node, byDocument) {
  const { doc, questions } = state.library?.sample ?? {};
  const others = byDocument.has(doc) && questions.filter((text) => text !== state.result.query);
  fill(node, others && examples("More to ask the sample manual", others));
}

export function hitCard(hit, rank, { named = true, note = null, onclick }) {
  const [lender] = lenders(hit);
  const strength = el("span", { class: "strength", title: `Score ${percent(hit.score)}` });
  strength.style.setProperty("--score", hit.score);
  const whereabouts = [printed(hit), named && hit.doc].filter(Boolean).join(" · ");
  const card = button(
    { class: "hit", onclick },
    el("span", { class: "rank" }, `${rank}`),
    el("span", { class: "picture" }, thumbnail(hit.doc, hit.page), strength),
    el(
      "span",
      { class: "about" },
      el(
        "span",
        { class: "place" },
        el("strong", {}, `Page ${hit.page}`),
        el("span", { class: "faint small clipped", title: hit.doc }, whereabouts),
        note,
      ),
      hit.section.length > 0 && sectionPath(hit.section),
      el("span", { class: "snippet", dir: "auto" }, hit.snippet),
      lender &&
        el(
          "span",
          { class: "borrowed small clipped" },
          `with page ${lender.page}: ${lender.reason}`,
        ),
    ),
  );
  return Object.assign(card, { hit });
}

/** Innermost first: the style turns that round, and drops the outer headings that do not fit. */
function sectionPath(section) {
  const headings = section.toReversed().map((text) => el("span", { class: "clipped" }, text));
  return el("span", { class: "path faint small", title: section.join(" › ") }, headings);
}
