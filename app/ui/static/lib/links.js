// The address holds the question and the page, after the #, which a browser sends to no server.

import { ask, goTo, openDocument } from "./asking.js";
import { documentNamed, state, update, watch } from "./state.js";

let restoring = false;

export function followLinks() {
  if (!state.view) restore(); // A quick reader may have asked already.
  addEventListener("popstate", restore);
  watch(["view", "asked"], () => record("pushState"));
  watch(["spot", "page", "answer"], () => record("replaceState"));
}

function record(method) {
  if (restoring) return;
  const fields = new URLSearchParams();
  if (state.view === "desk") {
    const { asked, spot, answer } = state;
    // A follow-up means nothing alone, so its link holds what was searched for.
    if (asked) fields.set("q", answer && state.result ? state.result.query : asked.query);
    for (const doc of asked?.docs ?? []) fields.append("in", doc);
    if (spot && (answer || !asked)) {
      fields.set("doc", spot.doc);
      fields.set("page", state.page);
    }
  }
  const hash = fields.size ? `#${fields}` : "";
  if (hash !== location.hash) history[method](null, "", location.href.split("#")[0] + hash);
}

function restore() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const [query, docs, doc] = [fields.get("q"), fields.getAll("in"), fields.get("doc")];
  const wanted = parseInt(fields.get("page")) || 1;
  const page = Math.min(Math.max(1, wanted), documentNamed(doc)?.pages);
  const place = page ? { doc, page } : null;
  const onDesk = query === state.result?.query && String(docs) === String(state.asked?.docs);
  restoring = true;
  if (onDesk && place) {
    goTo(place);
  } else if (query) {
    update({ scope: docs });
    // Anyone can send a link, so following one sends no page to an endpoint.
    ask(query, { place, quoted: true });
  } else if (place) {
    openDocument(doc, page);
  } else {
    update({ view: "library" });
  }
  restoring = false;
}
