// The bar on top: the question, what it searches, and the ways to everything else.

import { ask } from "../lib/asking.js";
import { button, el, fill, icon, onKey, onSubmit, parts } from "../lib/dom.js";
import { documents, remember, remembered, state, update, watch } from "../lib/state.js";
import { count, isBusy, percent } from "../lib/wording.js";

export function mount(panel) {
  const ui = parts(panel);
  mountQuestion(ui);
  mountRecent(ui);
  mountScope(ui);
  mountViews(ui, panel.closest("#room"));
  mountEndpoint(ui);
  mountTheme(ui);
  onKey("?", () => (ui.keys.open = !ui.keys.open));
}

function mountQuestion({ form, question }) {
  onSubmit(form, () => {
    if (!question.value.trim()) return question.focus();
    question.blur(); // Frees the shortcut keys, and puts a phone's keyboard away.
    ask(question.value.trim());
  });
  watch(["asked"], () => {
    question.value = state.asked?.query ?? "";
    document.title = state.asked ? `${state.asked.query} · cmdr` : "cmdr";
  });
  onKey("/", () => {
    question.focus();
    question.select();
  });
  if (!location.hash) question.focus();
}

function mountRecent({ recent, recentList }) {
  recent.querySelector("summary").addEventListener("click", () => {
    const questions = remembered("recent", []);
    const forget = () => remember("recent", []);
    fill(
      recentList,
      questions.map((query) => button({ class: "item", onclick: () => ask(query) }, query)),
      questions.length
        ? button({ class: "item faint", onclick: forget }, "Clear recent questions")
        : el("p", { class: "faint" }, "Questions that you ask will be listed here."),
    );
  });
}

function collections() {
  const names = [...new Set(documents().flatMap((entry) => entry.collections))].sort();
  const members = (name) => documents().filter((entry) => entry.collections.includes(name));
  return names.map((name) => ({ name, docs: members(name).map(({ doc }) => doc) }));
}

function mountScope({ scope, scopeName, scopeList, question }) {
  const choice = (name, docs) =>
    button({ class: "item", onclick: () => update({ scope: docs }) }, name);
  const tick = ({ doc }) => {
    const onchange = ({ target }) => {
      const others = state.scope.filter((name) => name !== doc);
      update({ scope: target.checked ? [...others, doc] : others });
    };
    const box = el("input", { type: "checkbox", checked: state.scope.includes(doc), onchange });
    return el("label", {}, box, el("span", { class: "clipped" }, doc));
  };
  scope.querySelector("summary").addEventListener("click", () => {
    const heading = (text) => el("p", { class: "caption" }, text);
    const groups = collections().map(({ name, docs }) => choice(name, docs));
    fill(
      scopeList,
      choice("All documents", []),
      groups.length > 0 && [heading("Collections"), groups],
      documents().length > 0 && [heading("Only these"), documents().map(tick)],
    );
  });
  // The hits on the desk follow the choice. Only Ask sends pages to an endpoint.
  scope.addEventListener("toggle", () => {
    const { asked, view } = state;
    const settled = !scope.open && view === "desk" && question.value === asked?.query;
    if (settled && String(asked.docs) !== String(state.scope)) ask(asked.query, { quoted: true });
  });
  watch(["scope", "library"], () => {
    const chosen = state.scope;
    const same = ({ docs }) =>
      docs.length === chosen.length && docs.every((doc) => chosen.includes(doc));
    const listed = chosen.length === 1 ? chosen[0] : count(chosen.length, "document");
    scopeName.textContent = chosen.length
      ? (collections().find(same)?.name ?? listed)
      : "All documents";
    scope.classList.toggle("narrowed", chosen.length > 0);
  });
}

function mountViews({ brand, library, job }, room) {
  const toggle = () => {
    const back = state.view === "library" && (state.asked || state.spot);
    update({ view: back ? "desk" : "library" });
  };
  brand.addEventListener("click", () => update({ view: "library" }));
  library.addEventListener("click", toggle);
  onKey("l", toggle);
  watch(["view", "asked", "spot"], () => {
    room.dataset.view = state.view;
    room.classList.toggle("browsing", !state.asked);
    library.ariaPressed = state.view === "library";
  });
  watch(["library"], () => {
    const busy = documents().filter(isBusy);
    const done = busy.reduce((sum, { progress }) => sum + progress, 0) / busy.length;
    job.textContent = busy.length ? percent(done) : "";
    job.title = `Indexing ${count(busy.length, "document")}`;
  });
}

function mountEndpoint({ endpoint: control }) {
  control.addEventListener("click", () => update({ choosingEndpoint: true }));
  watch(["endpoint"], () => {
    const { endpoint } = state;
    const text = endpoint ? `Sends pages to ${endpoint.destination}` : "Answers: quoted";
    fill(control, icon(endpoint ? "send" : "lock"), el("span", { class: "clipped" }, text));
    control.title = endpoint
      ? text
      : "Answers are quoted from the pages. Nothing is sent anywhere.";
    control.dataset.sends = !endpoint ? "nothing" : endpoint.local ? "here" : "away";
  });
}

function mountTheme({ theme }) {
  // Gradio sets this class from the system's theme, until the reader chooses.
  const { classList } = document.body;
  const apply = (dark) => (theme.ariaPressed = classList.toggle("dark", dark));
  apply(remembered("dark", classList.contains("dark")));
  theme.addEventListener("click", () => {
    remember("dark", !classList.contains("dark"));
    apply(remembered("dark"));
  });
}
