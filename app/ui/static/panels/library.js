// The library: the first thing a newcomer sees, and where documents are added and looked after.

import { openDocument } from "../lib/asking.js";
import { button, el, fill, icon, parts } from "../lib/dom.js";
import { thumbnail } from "../lib/pages.js";
import { addFiles, askExample, change, trySample } from "../lib/shelf.js";
import { documentNamed, documents, state, update, watch } from "../lib/state.js";
import { count, fileSize, isBusy, jobText } from "../lib/wording.js";
import { prompt } from "./prompt.js";

export function mount(panel) {
  const ui = parts(panel);
  ui.choose.addEventListener("click", () => ui.files.click());
  ui.files.addEventListener("change", () => {
    addFiles([...ui.files.files]);
    ui.files.value = "";
  });
  ui.sample.addEventListener("click", () => {
    const wait = (waiting) => (ui.sample.disabled = ui.sample.classList.toggle("working", waiting));
    wait(true);
    trySample().finally(() => wait(false));
  });
  ui.back.addEventListener("click", () => update({ view: "desk" }));
  watch(["asked", "spot"], () => (ui.back.hidden = !state.asked && !state.spot));
  watch(["library"], () => state.library && draw(ui));
  watch(["uploads"], () => fill(ui.uploads, state.uploads.map(uploadRow)));
}

function draw(ui) {
  const { suffixes, notices, loading, sample } = state.library;
  const all = documents();
  const pages = all.reduce((sum, entry) => sum + entry.pages, 0);
  ui.section.classList.toggle("empty", !all.length);
  ui.welcome.hidden = all.length > 0;
  ui.heading.hidden = !all.length;
  ui.totals.textContent = `${count(all.length, "document")} · ${count(pages, "page")}`;
  ui.files.accept = suffixes.join(",");
  ui.sample.hidden = Boolean(documentNamed(sample.doc));
  drawShelf(ui.shelf, all.toReversed()); // The newest first, where its progress is seen.
  const hasExamples = documentNamed(sample.doc)?.status === "ready";
  if (hasExamples !== ui.examples.hasChildNodes()) {
    fill(ui.examples, hasExamples && examples("Ask the sample manual", sample.questions));
  }
  const waiting = loading && "The search model is loading. The first time, it is downloaded.";
  const sentences = [waiting, ...notices].filter(Boolean);
  fill(
    ui.notices,
    sentences.map((text) => el("p", {}, text)),
  );
}

export function examples(heading, questions) {
  const example = (text) => button({ class: "example", onclick: () => askExample(text) }, text);
  return [el("h3", { class: "caption" }, heading), questions.map(example)];
}

function uploadRow(upload) {
  if (!upload.error) return el("p", { class: "notice working" }, `Adding ${upload.name}…`);
  const onclick = () => update({ uploads: state.uploads.filter((other) => other !== upload) });
  const dismiss = button(
    { class: "quiet square", "aria-label": "Dismiss", onclick },
    icon("close"),
  );
  return el(
    "p",
    { class: "notice failure" },
    el("span", {}, el("strong", {}, upload.name), ": ", upload.error),
    dismiss,
  );
}

/** A card is rebuilt only when more than its progress changes, so that it keeps the focus. */
function drawShelf(shelf, entries) {
  const existing = new Map([...shelf.children].map((node) => [node.identity, node]));
  const cards = entries.map((entry) => {
    const { progress, seconds_left, status, ...lasting } = entry;
    const identity = JSON.stringify([lasting, isBusy(entry) || status]);
    const node = existing.get(identity) ?? Object.assign(card(entry), { identity });
    existing.delete(identity);
    if (isBusy(entry)) {
      node.querySelector("progress").value = progress;
      node.querySelector(".status").textContent = jobText(entry);
    }
    return node;
  });
  existing.forEach((node) => node.remove());
  cards.forEach((node, index) => {
    if (shelf.children[index] !== node) shelf.insertBefore(node, shelf.children[index]);
  });
}

function card(entry) {
  const { doc, key, pages, size, status, error, problems, collections, replaces } = entry;
  const busy = isBusy(entry);
  const action = (name, onclick) =>
    button({ class: "quiet small", "aria-label": `${name}: ${doc}`, onclick }, name);
  const open = () => openDocument(doc);
  const outcome = { ready: "Ready", failed: "Failed", cancelled: "Cancelled" }[status];
  return el(
    "li",
    { class: "card", "data-status": status },
    el("span", { class: "cover", onclick: open }, thumbnail(doc, 1)),
    el(
      "div",
      { class: "about" },
      el("h3", {}, button({ class: "name", title: "Read this document", onclick: open }, doc)),
      el("p", { class: "faint small" }, `${count(pages, "page")} · ${fileSize(size)}`),
      el("p", { class: "status small" }, outcome),
      busy && el("progress", { max: 1, "aria-label": `Indexing ${doc}` }),
      replaces && el("p", { class: "faint small" }, `Replaces ${replaces} when ready`),
      error && el("p", { class: "notice failure small" }, error),
      problems.length > 0 && unreadable(problems),
      collections.length > 0 &&
        el(
          "p",
          { class: "tags" },
          collections.map((name) => el("span", {}, name)),
        ),
      el(
        "div",
        { class: "card-actions" },
        busy && action("Cancel", () => change("POST", `jobs/${key}/cancel`)),
        !busy && status !== "ready" && action("Retry", () => change("POST", `jobs/${key}/retry`)),
        action("Rename", () => rename(entry)),
        action("Collections", () => regroup(entry)),
        action("Remove", () => remove(entry)),
      ),
    ),
  );
}

function unreadable(problems) {
  return el(
    "details",
    { class: "notice small" },
    el("summary", {}, `${count(problems.length, "page")} could not be read`),
    problems.map(({ page, problem }) => el("p", {}, `Page ${page}: ${problem}`)),
  );
}

const rename = ({ doc, key }) =>
  prompt({
    title: "Rename",
    field: { label: "Name", value: doc },
    actions: ["Rename"],
    apply: (name) => change("PATCH", `documents/${key}`, { name }),
  });

const regroup = ({ doc, key, collections }) =>
  prompt({
    title: "Collections",
    text: `Put ${doc} in collections, such as a site or a product line, to search just those. Choose one beside the question.`,
    field: { label: "Names, separated by commas", value: collections.join(", ") },
    actions: ["Save"],
    apply: (text) => {
      const names = text.split(",").map((name) => name.trim());
      return change("PATCH", `documents/${key}`, { collections: names.filter(Boolean) });
    },
  });

const remove = ({ doc, key }) =>
  prompt({
    title: "Remove this document?",
    text: `The library's copy of ${doc} and its index will be deleted. Your own file is not touched.`,
    actions: ["Remove"],
    danger: true,
    apply: () => change("DELETE", `documents/${key}`),
  });
