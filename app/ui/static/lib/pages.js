// A page's picture, words and heatmap: fetched once, kept in memory, and in order of need.

import { getJson, ignoreRefusal, postJson, Refusal, request } from "./api.js";
import { el } from "./dom.js";
import { heatLayer } from "./heat.js";
import { documentNamed, state } from "./state.js";

// About 30 MB of pictures at the viewer's usual width.
const KEPT = 400;
// Leaves the server a core, and the browser connections, for the page that the reader asks for.
const BACKGROUND_REQUESTS = 2;
const THUMBNAIL_WIDTH = 192;

const kept = new Map();

function cached(identity, load) {
  const key = JSON.stringify(identity);
  const value = kept.get(key) ?? load();
  value.catch(() => kept.delete(key));
  kept.delete(key);
  kept.set(key, value);
  if (kept.size > KEPT) kept.delete(kept.keys().next().value);
  return value;
}

/** Words and heatmaps change as indexing goes on, and with the file behind a name. */
function edition(doc) {
  const { key, searchable, status } = documentNamed(doc) ?? {};
  return [doc, key, searchable, status];
}

export const pictureData = (doc, page, width) =>
  cached(["picture", doc, documentNamed(doc)?.key, page, width], async () =>
    (await request("page/image", { query: { doc, page, width } })).blob(),
  );

export async function picture(doc, page, width) {
  const src = URL.createObjectURL(await pictureData(doc, page, width));
  const image = el("img", { src, alt: "", draggable: "false" });
  try {
    await image.decode();
  } catch {
    throw new Refusal({ detail: "The browser could not draw this page. Zoom out, or reload." });
  } finally {
    URL.revokeObjectURL(src);
  }
  return image;
}

export async function pageText(doc, page) {
  if (documentNamed(doc)?.searchable === false) return null;
  const load = () => getJson("page/text", { doc, page });
  return cached(["text", edition(doc), page], load).catch(ignoreRefusal);
}

/** Ask about one document with the question on the desk; null if there is no telling. */
async function forQuestion(route, doc, page) {
  const query = state.result?.query;
  if (!query) return null;
  const load = () => postJson(route, { query, doc, page });
  return cached([route, query, edition(doc), page], load).catch(ignoreRefusal);
}

export const heatmap = (doc, page) => forQuestion("heatmap", doc, page);
export const relevance = (doc) => forQuestion("relevance", doc);

const queues = { visible: [], ahead: [] };
let urgent = 0;
let running = 0;

/** Hold background requests back until `work` is done. */
export async function urgently(work) {
  urgent += 1;
  try {
    return await work;
  } finally {
    urgent -= 1;
    setTimeout(startNext);
  }
}

/** Run `task` when nothing urgent is; the "visible" queue goes before "ahead". */
export function whenIdle(queue, task) {
  queues[queue].push(task);
  setTimeout(startNext);
}

function startNext() {
  while (!urgent && running < BACKGROUND_REQUESTS) {
    const task = queues.visible.shift() ?? queues.ahead.shift();
    if (!task) return;
    running += 1;
    task()
      .catch(ignoreRefusal)
      .finally(() => {
        running -= 1;
        startNext();
      });
  }
}

const sightings = new IntersectionObserver((entries) => {
  for (const { target, isIntersecting } of entries) {
    if (!isIntersecting) continue;
    sightings.unobserve(target);
    whenIdle("visible", target.load);
  }
});

/** A small picture of a page. The chain's few load at once, others as they scroll into sight. */
export function thumbnail(doc, page, { heat = false } = {}) {
  const frame = el("span", { class: "thumbnail" });
  frame.load = async () => {
    if (!frame.isConnected) return;
    const loading = [picture(doc, page, THUMBNAIL_WIDTH), heat && heatmap(doc, page)];
    const [image, map] = await Promise.all(loading);
    const paper = el("span", { class: "paper" }, image, map && heatLayer(map));
    paper.style.setProperty("--aspect", image.naturalWidth / image.naturalHeight);
    frame.append(paper);
  };
  if (heat) whenIdle("visible", frame.load);
  else sightings.observe(frame);
  return frame;
}
