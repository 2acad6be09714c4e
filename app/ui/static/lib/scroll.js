// A document as one long scroll. Only the pages near the one in view exist, however many it has.

import { ignoreRefusal } from "./api.js";
import { afterNextPaint } from "./dom.js";
import { overlay } from "./heat.js";
import { urgently } from "./pages.js";
import { loadSheet, sharpen } from "./sheet.js";
import { documentNamed, state, update } from "./state.js";

// Pictures come in steps of this many pixels, so that a small resize reuses them.
const WIDTH_STEP = 128;
const MAX_WIDTH = 4096;
// Even an ordinary screen shows small print better when the picture is scaled down to it.
const MIN_DENSITY = 1.3;
// The hot spot comes to rest this far down the viewer, with what leads up to it above.
const RESTING_PLACE = 0.4;
// A viewer narrower than a printed page gives the margins up for larger letters, within reason.
const PRINTED_WIDTH = 860;
const MAX_FITTED_ZOOM = 1.35;
// Keeps an outline off the letters, in fractions of the page.
const [PAD_X, PAD_Y] = [0.006, 0.002];

const padded = ([left, top, right, bottom]) => [
  left - PAD_X,
  top - PAD_Y,
  right + PAD_X,
  bottom + PAD_Y,
];
const marginBar = ([left, top, , bottom]) => [left - 2.5 * PAD_X, top, left - 1.7 * PAD_X, bottom];

export class PageScroll {
  /** `frame` scrolls; `stack`, inside it, holds the sheets. */
  constructor(frame, stack) {
    Object.assign(this, { frame, stack, zoom: null, visit: 0, placedAt: null });
    frame.addEventListener("scroll", () => this.#scrolled());
    new ResizeObserver(() => this.#resized()).observe(frame);
  }

  get sheets() {
    return [...this.stack.children];
  }

  get current() {
    return this.sheets.find(({ page }) => page === state.page);
  }

  get shownZoom() {
    return Number(this.stack.style.getPropertyValue("--zoom") || 1);
  }

  get #fitLimit() {
    return Math.min(MAX_FITTED_ZOOM, Math.max(1, PRINTED_WIDTH / this.frame.clientWidth));
  }

  #applyZoom(sheet) {
    const fitted = Math.min(this.#fitLimit, 1 / (sheet?.textWidth ?? 1));
    this.stack.style.setProperty("--zoom", this.zoom ?? fitted);
  }

  get pictureWidth() {
    const width = (this.stack.clientWidth / this.shownZoom) * (this.zoom ?? this.#fitLimit);
    const pixels = width * Math.max(devicePixelRatio, MIN_DENSITY);
    return Math.min(MAX_WIDTH, Math.max(1, Math.ceil(pixels / WIDTH_STEP)) * WIDTH_STEP);
  }

  /** Go to a spot. What is on show stays until the new page is whole. */
  async show(spot) {
    const visit = (this.visit += 1);
    this.frame.ariaBusy = this.arriving = Boolean(spot);
    if (!spot) return this.stack.replaceChildren();
    const sheet = await urgently(loadSheet(spot.doc, spot.page, this.pictureWidth));
    if (visit !== this.visit) return;
    if (spot.marks) sheet.append(overlay("marks", spot.marks.map(padded)));
    if (spot.passage) sheet.append(overlay("passage", [marginBar(spot.passage)]));
    this.stack.replaceChildren(sheet);
    this.#applyZoom(sheet);
    this.#scrollTo(sheet, spot.focus);
    this.frame.ariaBusy = this.arriving = false;
    afterNextPaint(() => this.#extend());
  }

  /** Make the pages `zoom` times as wide as the frame, or fit their text given null. */
  zoomTo(zoom) {
    const { frame, stack } = this;
    const before = stack.getBoundingClientRect();
    const x = (frame.scrollLeft + frame.clientWidth / 2) / frame.scrollWidth;
    const y = (frame.scrollTop + frame.clientHeight / 2) / before.height;
    this.zoom = zoom;
    this.#applyZoom(this.current);
    frame.scrollLeft = (zoom ? x : 0.5) * frame.scrollWidth - frame.clientWidth / 2;
    this.#place(y * stack.getBoundingClientRect().height - frame.clientHeight / 2);
    this.#extend();
  }

  #scrollTo(sheet, focus) {
    const { frame } = this;
    const [left, top, right, bottom] = focus ?? [0.5, 0, 0.5, 0];
    const middle = ((top + bottom) / 2) * sheet.offsetHeight - frame.clientHeight * RESTING_PLACE;
    frame.scrollLeft =
      (this.zoom ? (left + right) / 2 : 0.5) * frame.scrollWidth - frame.clientWidth / 2;
    this.#place(Math.min(middle, top * sheet.offsetHeight));
  }

  #place(top) {
    this.frame.scrollTop = top;
    this.placedAt = this.frame.scrollTop;
    this.width = this.stack.offsetWidth;
    this.lastTop = this.placedAt;
  }

  /** The pages grow and shrink with the frame, and a hidden frame forgets where it was. */
  #resized() {
    const { frame, stack } = this;
    if (!frame.clientWidth) return;
    this.#applyZoom(this.current);
    if (!this.zoom) frame.scrollLeft = (frame.scrollWidth - frame.clientWidth) / 2;
    if (this.width) this.#place((this.lastTop * stack.offsetWidth) / this.width);
    this.#extend();
  }

  #scrolled() {
    const { frame, stack, current } = this;
    if (this.arriving || !current || stack.offsetWidth !== this.width) return;
    if (frame.scrollTop === this.placedAt) return;
    [this.lastTop, this.placedAt] = [frame.scrollTop, null];
    const inView = (sheet) => -this.#distance(sheet);
    const most = this.sheets.reduce((a, b) => (inView(b) > inView(a) + 1 ? b : a), current);
    update({ page: most.page });
    this.#extend();
  }

  /** How far a sheet is out of view, in pixels; minus its visible height if it is in view. */
  #distance(sheet) {
    const [box, view] = [sheet.getBoundingClientRect(), this.frame.getBoundingClientRect()];
    return Math.max(box.top, view.top) - Math.min(box.bottom, view.bottom);
  }

  /** Keep a screenful of pages ready on either side, and drop those well beyond. */
  async #extend() {
    if (this.extending || this.arriving || !this.frame.clientHeight) return;
    const { visit, stack, current } = this;
    if (!current) return;
    sharpen(current, this.pictureWidth).catch(ignoreRefusal);
    const reach = this.frame.clientHeight;
    const [first, last] = [stack.firstChild, stack.lastChild];
    const ahead = last.page < documentNamed(last.doc)?.pages && this.#distance(last) < reach;
    const behind = first.page > 1 && this.#distance(first) < reach;
    if (!ahead && !behind) return;
    const forward = ahead && (!behind || last.page - current.page <= current.page - first.page);
    this.extending = true;
    const page = forward ? last.page + 1 : first.page - 1;
    const sheet = await loadSheet(current.doc, page, this.pictureWidth).finally(() => {
      this.extending = false;
    });
    if (visit === this.visit && this.frame.clientHeight) this.#add(sheet, forward, reach);
    this.#extend();
  }

  #add(sheet, forward, reach) {
    const { frame, stack, current } = this;
    const offset = frame.scrollTop - current.offsetTop;
    stack[forward ? "append" : "prepend"](sheet);
    this.#place(current.offsetTop + offset);
    const other = forward ? stack.firstChild : stack.lastChild;
    const next = forward ? other.nextSibling : other.previousSibling;
    if (other !== current && this.#distance(next) > reach) other.remove();
    this.#place(current.offsetTop + offset);
  }
}
