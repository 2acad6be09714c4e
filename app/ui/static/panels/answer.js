// The answer, its sources, and taking it elsewhere. A model's words are shown as text like any other.

import { post } from "../lib/api.js";
import { ask, lenders, openCitation, stop } from "../lib/asking.js";
import { button, el, fill, onSubmit, parts } from "../lib/dom.js";
import { state, watch } from "../lib/state.js";
import { count, pageName } from "../lib/wording.js";
import { say } from "./alerts.js";

// A page may hold "argv[1]" or a reference of its own, which is no citation.
const QUOTED_MARK = /(?<= )(\[\d+\])$/m;
const WRITTEN_MARK = /(?<= (?:\[\d+\])*)(\[\d+\])/;

export function mount(panel) {
  const ui = parts(panel);
  ui.stop.addEventListener("click", stop);
  ui.link.addEventListener("click", copyLink);
  ui.markdown.addEventListener("click", saveMarkdown);
  ui.pdf.addEventListener("click", savePdf);
  onSubmit(ui.followUp, () => {
    const { query, history } = state.asked;
    const turn = { question: query, answer: state.answer.text };
    ask(ui.followUpText.value.trim(), { history: [...history, turn] });
    ui.followUp.reset();
  });
  watch(["asked"], () => drawEarlier(ui));
  watch(["answer", "asking", "failure", "endpoint"], () => draw(ui));
}

function drawEarlier({ earlier, earlierCount, turns, body }) {
  const history = state.asked?.history ?? [];
  earlier.hidden = !history.length;
  earlierCount.textContent = `Follows ${count(history.length, "earlier question")}`;
  const turn = ({ question, answer }) => el("p", {}, el("strong", {}, question), "\n", answer);
  fill(turns, history.map(turn));
  body.scrollTop = 0;
}

function draw(ui) {
  const { answer, asking, failure, endpoint } = state;
  const { text = "", citations = [], model, notice } = answer ?? {};
  const result = answer && state.result;
  ui.author.textContent = !text ? "" : model ? `written by ${model}` : "quoted from the pages";
  ui.stop.hidden = !(asking && answer && endpoint);
  ui.exports.hidden = asking || !result?.hits.length;
  ui.followUp.hidden = !endpoint || !text;
  ui.followUp.querySelector("button").disabled = asking;
  ui.text.ariaBusy = asking;
  fill(
    ui.text,
    failure && el("p", { class: "notice failure" }, failure),
    [notice, ...(result?.notices ?? [])].map((line) => line && el("p", { class: "notice" }, line)),
    text.split(/\n{2,}/).map((words) => words && paragraph(words, citations, !model)),
    asking && !text && el("p", { class: "faint working" }, progressText()),
  );
  fill(
    ui.sources,
    citations.map((citation) => source(citation, citations)),
  );
}

function progressText() {
  if (!state.answer) return state.library?.loading ? "Loading the search model…" : "Searching…";
  return state.endpoint ? `Waiting for ${state.endpoint.model}…` : "Reading the pages…";
}

/** A quotation's first line, up to a colon, says where it is from. Other lines point elsewhere. */
function paragraph(text, citations, quoted) {
  const [first, ...rest] = text.split("\n");
  const mark = quoted ? QUOTED_MARK : WRITTEN_MARK;
  const prose = (words) =>
    el("p", { class: "wording", dir: "auto" }, cited(words, citations, mark));
  const aside = (words) => el("p", { class: "aside faint small" }, cited(words, citations, mark));
  if (!quoted || !citations.length) return prose(text);
  return first.endsWith(":") ? el("div", {}, aside(first), prose(rest.join("\n"))) : aside(text);
}

/** Text in which each `[n]` that stands for a citation is a button. */
function cited(text, citations, mark) {
  return text.split(mark).map((piece, index) => {
    const citation = index % 2 && citations.find(({ number }) => piece === `[${number}]`);
    if (!citation) return piece;
    const title = `Show source ${citation.number}: ${citation.doc}, ${pageName(citation)}`;
    const onclick = () => openCitation(citation);
    return button({ class: "citation", title, "aria-label": title, onclick }, `${citation.number}`);
  });
}

function source(citation, citations) {
  const several = citations.some(({ doc }) => doc !== citation.doc);
  return button(
    { class: "source small", title: citation.quote, onclick: () => openCitation(citation) },
    el("span", { class: "citation" }, `${citation.number}`),
    el("span", { class: "clipped" }, pageName(citation), several && ` · ${citation.doc}`),
  );
}

async function copyLink() {
  // Browsers offer the clipboard only on localhost and over HTTPS.
  if (!navigator.clipboard) return say("Copy the address bar: it links to this question and page.");
  await navigator.clipboard.writeText(`${location.origin}/${location.hash}`);
  say("Link copied.");
}

function saveMarkdown() {
  const { answer, result } = state;
  return save("markdown", { text: "", citations: [], ...answer, result }, "md");
}

/** The chosen hit, the pages that lent to it, and what the answer cites in the same document. */
function savePdf() {
  const { hit, answer } = state;
  const cites = (answer.citations ?? []).filter(({ doc }) => doc === hit.doc);
  const marks = { [hit.page]: [] };
  const mark = (page, boxes) => (marks[page] ??= []).push(...boxes);
  for (const { page, boxes } of cites) mark(page, boxes);
  if (!marks[hit.page].length)
    mark(
      hit.page,
      hit.highlights.map(({ box }) => box),
    );
  for (const { page, passage } of lenders(hit)) mark(page, passage ? [passage.box] : []);
  return save("pdf", { doc: hit.doc, marks }, "pdf");
}

async function save(format, body, suffix) {
  const name = (state.result.query.match(/[\p{L}\p{N}]+/gu) ?? ["answer"]).join("-").slice(0, 60);
  const href = URL.createObjectURL(await (await post(`export/${format}`, body)).blob());
  el("a", { href, download: `${name}.${suffix}` }).click();
  URL.revokeObjectURL(href);
}
