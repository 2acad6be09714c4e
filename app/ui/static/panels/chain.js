// Why this page: the pages around a hit in reading order, what they lent it, and for which words.

import { lenders, openHit, openLink } from "../lib/asking.js";
import { button, el, fill, onKey, parts } from "../lib/dom.js";
import { thumbnail } from "../lib/pages.js";
import { state, update, watch } from "../lib/state.js";
import { percent, printed } from "../lib/wording.js";

const andList = new Intl.ListFormat("en");

export function mount(panel) {
  const ui = parts(panel);
  const steps = () => [...ui.steps.querySelectorAll(".step")];
  const inView = ({ page }) => page === state.page && state.hit.doc === state.spot?.doc;

  watch(["hit"], () => draw(ui, state.hit));
  watch(["hit", "spot", "page"], () =>
    steps().forEach((step) => (step.ariaCurrent = inView(step))),
  );
  watch(["library"], () =>
    fill(
      ui.notices,
      state.library?.notices.map((text) => el("p", {}, text)),
    ),
  );
  const walk = (step) => {
    if (!step?.checkVisibility()) return;
    step.focus();
    step.click();
  };
  onKey("[", () => walk(steps().findLast(({ page }) => page < state.page)));
  onKey("]", () => walk(steps().find(({ page }) => page > state.page)));
}

function draw(ui, hit) {
  ui.section.hidden = !hit;
  if (!hit) return fill(ui.steps);
  const links = [hit, ...hit.context].sort((a, b) => a.page - b.page);
  const lent = lenders(hit);
  const [first, last] = hit.window;
  const windowed = ({ page }) => first <= page && page <= last;
  const row = (link) => links.indexOf(link) + 1;
  const steps = links.map((link, index) => {
    const step = stepFor(hit, link, lent.includes(link));
    step.classList.toggle("windowed", windowed(link));
    step.classList.toggle("after-gap", index > 0 && link.page > links[index - 1].page + 1);
    step.style.gridRow = row(link);
    return step;
  });
  fill(
    ui.steps,
    steps,
    lent.map((link) => arrow(row(link), row(hit))),
  );
  ui.title.textContent = `Why page ${hit.page}`;
  ui.summary.textContent = summary(lent);
  ui.window.textContent = `Encoding window: ${first < last ? `pages ${first} to ${last}` : `page ${first}`}`;
  drawShares(
    ui.shares,
    hit,
    links.filter((link) => link === hit || lent.includes(link)),
  );
}

function summary(lent) {
  if (!lent.length) return "It matches by itself.";
  const pages = andList.format(
    lent
      .map(({ page }) => page)
      .sort((a, b) => a - b)
      .map(String),
  );
  return `It matches with help from ${lent.length > 1 ? "pages" : "page"} ${pages}.`;
}

const opener = (hit, link) => () => (link === hit ? openHit(hit) : openLink(link));

function stepFor(hit, link, lent) {
  const role = link === hit ? "the-hit" : lent ? "lender" : "neighbour";
  const words = lent && link.words.length > 0 && [": ", el("strong", {}, link.words.join(", "))];
  const step = button(
    { class: `step ${role}`, title: link.passage?.text, onclick: opener(hit, link) },
    thumbnail(hit.doc, link.page, { heat: true }),
    el(
      "span",
      { class: "about" },
      el(
        "span",
        {},
        el("strong", {}, `Page ${link.page}`),
        " ",
        el("span", { class: "faint small" }, printed(link)),
      ),
      el("span", { class: "reason small" }, link === hit ? "the hit" : link.reason, words),
      link.passage && el("span", { class: "snippet faint small", dir: "auto" }, link.passage.text),
    ),
  );
  return Object.assign(step, { page: link.page });
}

/** Runs down the margin from a lender's row to the hit's. */
function arrow(from, to) {
  const node = el("span", { class: `arrow ${from < to ? "downward" : "upward"}` });
  node.style.gridRow = `${Math.min(from, to)} / ${Math.max(from, to)}`;
  return node;
}

/** A row a word, a column a page: the part of the score that each pair gave. */
function drawShares(table, hit, links) {
  const all = links.flatMap(({ shares }) => shares);
  const total = all.reduce((sum, share) => sum + share, 0);
  table.hidden = !(total > 0);
  const heading = (link) => {
    const attributes = { "aria-label": `Go to page ${link.page}`, onclick: opener(hit, link) };
    return el("th", { scope: "col" }, button(attributes, `p. ${link.page}`));
  };
  const cell = (link, word) => {
    const share = link.shares[word] ?? 0;
    const node = el(
      "td",
      { class: link === hit ? "own" : "lent", onclick: opener(hit, link) },
      share / total >= 0.005 && percent(share / total),
    );
    node.style.setProperty("--share", Math.max(0, share / Math.max(...all)));
    return node;
  };
  const row = (text, word) => {
    let before;
    const onpointerenter = () => {
      before = state.word;
      update({ word });
    };
    const events = { onpointerenter, onpointerleave: () => update({ word: before }) };
    const name = el("th", { scope: "row", class: "clipped", title: text }, text);
    return el(
      "tr",
      events,
      name,
      links.map((link) => cell(link, word)),
    );
  };
  fill(
    table,
    el("caption", { class: "caption" }, "Where the score came from"),
    el(
      "thead",
      {},
      el(
        "tr",
        {},
        el("th", { scope: "col" }, el("span", { class: "unseen" }, "Word")),
        links.map(heading),
      ),
    ),
    el("tbody", {}, state.result.words.map(row)),
  );
}
