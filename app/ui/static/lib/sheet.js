// One page in the viewer: its picture, its heatmap, and invisible words to select and copy.

import { Refusal } from "./api.js";
import { el } from "./dom.js";
import { heatLayer } from "./heat.js";
import { heatmap, pageText, picture, pictureData } from "./pages.js";
import { pageName } from "./wording.js";

// With fewer, a page may be mostly pictures, which can reach its edges.
const WORDS_OF_A_TEXT_PAGE = 150;
const SPARE_MARGIN = 0.025;
// After the page has been drawn, and before anyone can reach for its words.
const TEXT_DELAY_MS = 200;

const ruler = document.createElement("canvas").getContext("2d");
const RULER_SIZE = 100;
ruler.font = `${RULER_SIZE}px sans-serif`;

export const prefetchSheet = (doc, page, width) =>
  Promise.all([pictureData(doc, page, width), pageText(doc, page), heatmap(doc, page)]);

/** A page that cannot be drawn gives a sheet that says why, so that the reader can go past it. */
export async function loadSheet(doc, page, width) {
  const drawing = picture(doc, page, width).catch((error) => {
    if (error instanceof Refusal) return error;
    throw error;
  });
  const [image, text, map] = await Promise.all([drawing, pageText(doc, page), heatmap(doc, page)]);
  const drawn = !(image instanceof Refusal);
  const aspect = drawn ? image.naturalWidth / image.naturalHeight : 1;
  const label = text?.label;
  const problem = drawn ? text?.problem : image.message;
  const sheet = el(
    "div",
    { class: "sheet", role: "group", "aria-label": pageName({ page, label }), "data-page": page },
    drawn && [image, map && heatLayer(map)],
    problem && el("p", { class: "notice" }, problem),
  );
  sheet.style.aspectRatio = aspect;
  // Hundreds of invisible words take longer to lay out than all the rest.
  if (drawn && text) setTimeout(() => sheet.append(textLayer(text.words, aspect)), TEXT_DELAY_MS);
  const measures = {
    drawnWidth: drawn ? width : Infinity,
    textWidth: textWidth(text?.words ?? []),
  };
  return Object.assign(sheet, { doc, page, label, map }, measures);
}

/** The part of the page's width, about its middle, that holds every word with a little to spare. */
function textWidth(words) {
  if (words.length < WORDS_OF_A_TEXT_PAGE) return 1;
  const reach = words.reduce((most, { box }) => Math.max(most, 0.5 - box[0], box[2] - 0.5), 0);
  return Math.min(1, 2 * (reach + SPARE_MARGIN));
}

/** Swap in a larger picture, if the sheet has outgrown the one it has. */
export async function sharpen(sheet, width) {
  if (sheet.drawnWidth >= width) return;
  sheet.drawnWidth = width;
  const image = await picture(sheet.doc, sheet.page, width);
  if (sheet.drawnWidth === width) sheet.querySelector("img").replaceWith(image);
}

function textLayer(words, aspect) {
  const spans = words.map(({ text, box: [left, top, right, bottom] }) => {
    // Both in hundredths of the sheet's width.
    const [width, height] = [(right - left) * 100, ((bottom - top) * 100) / aspect];
    const length = ruler.measureText(text.trim()).width / RULER_SIZE || 1;
    const sideways = length > 1.5 && height > width;
    const [along, across] = sideways ? [height, width] : [width, height];
    const span = el("span", {}, text);
    Object.assign(span.style, {
      left: `${(sideways ? right : left) * 100}%`,
      top: `${top * 100}%`,
      fontSize: `${across}cqw`,
      transform: `rotate(${sideways ? 90 : 0}deg) scaleX(${along / (length * across)})`,
    });
    return span;
  });
  return el("div", { class: "words" }, spans);
}
