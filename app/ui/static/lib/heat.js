// The heatmap: a rectangle for each patch, whether that is a word's box or a cell of an image grid.

import { svg } from "./dom.js";
import { state, watch } from "./state.js";

/** An overlay in which the page is one unit wide and high, so that it is sharp at any size. */
export function overlay(kind, boxes) {
  const rects = boxes.map(([x, y, right, bottom]) =>
    svg("rect", { x, y, width: Math.max(0, right - x), height: Math.max(0, bottom - y) }),
  );
  const frame = { viewBox: "0 0 1 1", preserveAspectRatio: "none", "aria-hidden": "true" };
  return svg("svg", { class: `overlay ${kind}`, ...frame }, rects);
}

export function heatLayer(map) {
  const boxes = map.patches.map(({ box }) => box);
  const layer = Object.assign(overlay("heat", boxes), { map });
  paint(layer);
  return layer;
}

function paint({ map, children }) {
  map.patches.forEach((patch, index) => {
    const heat = state.word === null ? patch.weight : (patch.matches[state.word] ?? 0);
    children[index].style.setProperty("--heat", heat);
  });
}

watch(["word"], () => document.querySelectorAll("svg.heat").forEach(paint));

/** The question's words that match at a point of the page, best first: [word, strength]. */
export function matchesAt(map, x, y) {
  const under = map.patches.filter(
    ({ box: [left, top, right, bottom] }) => left <= x && x <= right && top <= y && y <= bottom,
  );
  return map.words
    .map((word, index) => [word, Math.max(0, ...under.map(({ matches }) => matches[index]))])
    .filter(([, strength]) => strength >= 0.01)
    .sort((a, b) => b[1] - a[1]);
}
