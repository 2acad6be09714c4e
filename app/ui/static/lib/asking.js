// Asking a question, and moving about in its result.

import { postForLines, Refusal, UNREACHABLE } from "./api.js";
import { documentNamed, remember, remembered, state, update } from "./state.js";

const RECENT_QUESTIONS = 12;
const NO_QUESTION = { asked: null, asking: false, failure: null, result: null, answer: null };

let running = null;

/**
 * `history` makes it a follow-up. `place` is a page to open in place of the best hit.
 * `quoted` leaves the endpoint out of it.
 */
export async function ask(query, { history = [], place = null, quoted = false } = {}) {
  running?.abort();
  const request = (running = new AbortController());
  const asked = { query, docs: state.scope, history };
  const endpoint = quoted ? null : state.endpoint;
  update({ asked, asking: true, failure: null, answer: null, view: "desk" });
  try {
    for await (const line of postForLines("ask/stream", { ...asked, endpoint }, request.signal)) {
      if (request.signal.aborted) return;
      const { result, ...answer } = line;
      if (result) showResult(result, place);
      update({ answer: { ...state.answer, ...answer } });
    }
    if (!history.length) keepRecent(query);
  } catch (error) {
    if (request.signal.aborted) return;
    const failure = error instanceof Refusal ? error.message : UNREACHABLE;
    update(state.answer ? { failure } : { failure, result: null, hit: null, spot: null });
    if (!(error instanceof Refusal)) throw error;
  } finally {
    if (running === request) update({ asking: false });
  }
}

export function stop() {
  running?.abort();
  update({ answer: { ...state.answer, notice: "Stopped before the answer was finished." } });
}

function showResult(result, place) {
  const hit = (place && hitFor(place, result)) ?? result.hits[0] ?? null;
  const elsewhere = place && (place.doc !== hit?.doc || place.page !== hit?.page);
  const spot = elsewhere ? { ...place } : hit && spotOf(hit);
  update({ result, hit, spot, page: spot?.page, word: null });
}

function keepRecent(query) {
  const others = remembered("recent", []).filter((recent) => recent !== query);
  remember("recent", [query, ...others].slice(0, RECENT_QUESTIONS));
}

export function clearDesk() {
  running?.abort();
  update({ ...NO_QUESTION, hit: null, spot: null, page: null, word: null });
}

/** Read a document with no question. */
export function openDocument(doc, page = 1) {
  clearDesk();
  goTo({ doc, page });
}

export function goTo(spot, hit = state.hit) {
  const page = Math.min(Math.max(1, spot.page), documentNamed(spot.doc)?.pages ?? Infinity);
  update({ view: "desk", hit, spot: { ...spot, page }, page });
}

export const openHit = (hit) => goTo(spotOf(hit), hit);

export function openLink({ page, passage }) {
  goTo({ doc: state.hit.doc, page, focus: passage?.box, marks: passage && [passage.box] });
}

export function openCitation({ doc, page, boxes }) {
  goTo({ doc, page, focus: boxes[0], marks: boxes }, hitFor({ doc, page }) ?? state.hit);
}

function spotOf({ doc, page, passages, highlights }) {
  return { doc, page, focus: (passages[0] ?? highlights[0])?.box, passage: passages[0]?.box };
}

/** The hit that explains a page: one that it lent to, its own, or one in whose chain it is. */
function hitFor({ doc, page }, result = state.result) {
  const hits = result.hits.filter((hit) => hit.doc === doc);
  const lentTo = (hit) => lenders(hit).some((link) => link.page === page);
  return (
    hits.find((hit) => hit.page === page || lentTo(hit)) ??
    hits.find(({ context }) => context.some((link) => link.page === page))
  );
}

/** The links of a hit's chain that added to its score, strongest first. */
export const lenders = (hit) => hit.context.filter(({ words, passage }) => words.length || passage);
