// The page, large, with its heatmap and the controls for both.

import { goTo } from "../lib/asking.js";
import { button, el, fill, onKey, onSubmit, parts } from "../lib/dom.js";
import { matchesAt } from "../lib/heat.js";
import { whenIdle } from "../lib/pages.js";
import { PageScroll } from "../lib/scroll.js";
import { prefetchSheet } from "../lib/sheet.js";
import { documentNamed, remember, remembered, state, update, watch } from "../lib/state.js";
import { mountStrip } from "../lib/strip.js";
import { percent, printed } from "../lib/wording.js";

// In widths of the viewer.
const ZOOMS = [0.5, 0.75, 1, 1.25, 1.5, 2, 3, 4];
const LEAST_ZOOM_STEP = 1.1;
const DEFAULT_OPACITY = 0.8;
const WORDS_IN_A_TIP = 3;

export function mount(panel) {
  const ui = parts(panel);
  const room = panel.closest("#room");
  const scroll = new PageScroll(ui.frame, ui.stack);
  const tip = tooltip(ui.tip);
  const turnTo = (page) =>
    state.view === "desk" && state.spot && goTo({ doc: state.spot.doc, page });

  const drawPlace = mountPager(ui, scroll, turnTo);
  watch(["spot"], async () => {
    ui.section.hidden = !state.spot;
    // Where the panels are stacked, the viewer may be off the screen when the reader sends it somewhere.
    if (state.spot && !state.asking) ui.frame.scrollIntoView({ block: "nearest" });
    await scroll.show(state.spot);
    drawPlace();
  });
  watch(["hit"], () => prefetchAround(state.hit, scroll));
  mountZoom(ui, scroll, room);
  mountChips(ui);
  mountHeat(ui, room, tip);
  mountStrip(ui, turnTo, tip);
}

/** Fetch what the reader is likely to open next: the chain, then the next hit. */
function prefetchAround(hit, scroll) {
  if (!hit) return;
  const { hits } = state.result;
  const next = hits[hits.indexOf(hit) + 1];
  for (const { doc = hit.doc, page } of [...hit.context, ...(next ? [next] : [])]) {
    whenIdle(
      "ahead",
      async () => hit === state.hit && prefetchSheet(doc, page, scroll.pictureWidth),
    );
  }
}

function mountPager(ui, scroll, turnTo) {
  function draw() {
    const { spot, page } = state;
    if (!spot) return;
    const pages = documentNamed(spot.doc)?.pages ?? page;
    const label = scroll.current?.doc === spot.doc && printed(scroll.current);
    ui.doc.textContent = ui.doc.title = spot.doc;
    ui.number.value = page;
    ui.total.textContent = `of ${pages}${label ? ` · ${label}` : ""}`;
    ui.previous.disabled = page <= 1;
    ui.next.disabled = page >= pages;
  }
  const turn = (by) => () => turnTo(state.page + by);
  ui.previous.addEventListener("click", turn(-1));
  ui.next.addEventListener("click", turn(1));
  onKey("ArrowLeft", turn(-1));
  onKey("ArrowRight", turn(1));
  ui.number.addEventListener("focus", () => ui.number.select());
  onSubmit(ui.pager, () => {
    turnTo(parseInt(ui.number.value) || state.page);
    ui.frame.focus();
  });
  watch(["spot", "page", "library"], () => document.activeElement !== ui.number && draw());
  return draw;
}

function mountZoom(ui, scroll, room) {
  function zoomTo(zoom = scroll.zoom) {
    scroll.zoomTo(zoom);
    ui.fit.textContent = zoom ? percent(zoom) : "Fit";
    ui.out.disabled = zoom === ZOOMS[0];
    ui.in.disabled = zoom === ZOOMS.at(-1);
  }
  const larger = () => zoomTo(ZOOMS.find((zoom) => zoom > scroll.shownZoom * LEAST_ZOOM_STEP));
  const smaller = () => zoomTo(ZOOMS.findLast((zoom) => zoom < scroll.shownZoom / LEAST_ZOOM_STEP));
  const widen = () => (ui.wide.ariaPressed = room.classList.toggle("wide"));
  const controls = [
    [ui.in, larger, "+", "="],
    [ui.out, smaller, "-"],
    [ui.fit, () => zoomTo(null), "0"],
    [ui.wide, widen, "w"],
  ];
  for (const [control, action, ...keys] of controls) {
    control.addEventListener("click", action);
    for (const key of keys) onKey(key, () => control.checkVisibility() && action());
  }
  // The answer to a new question must not arrive out of sight.
  watch(["asked"], () => room.classList.contains("wide") && widen());
  zoomTo(null);
}

/** Pointing at a word shows its map; a click keeps it. */
function mountChips({ chips }) {
  watch(["result"], () => {
    let kept = null;
    const keep = (word) => {
      kept = word;
      update({ word });
      for (const chip of chips.children) chip.ariaPressed = chip.word === kept;
    };
    const chip = (text, word) => {
      const [show, restore] = [() => update({ word }), () => update({ word: kept })];
      const events = {
        onpointerenter: show,
        onpointerleave: restore,
        onfocus: show,
        onblur: restore,
      };
      const onclick = () => keep(kept === word ? null : word);
      const attributes = {
        class: "chip",
        "aria-pressed": String(word === null),
        onclick,
        ...events,
      };
      return Object.assign(button(attributes, text), { word });
    };
    fill(chips, state.result && [chip("Whole question", null), state.result.words.map(chip)]);
  });
}

function mountHeat(ui, room, tip) {
  function apply() {
    room.style.setProperty("--heat-opacity", ui.opacity.value);
    room.classList.toggle("heat-off", !ui.heat.checked);
    ui.opacity.disabled = !ui.heat.checked;
    remember("opacity", ui.opacity.valueAsNumber);
  }
  ui.opacity.value = remembered("opacity", DEFAULT_OPACITY);
  ui.heatControls.addEventListener("input", apply);
  onKey("h", () => ui.heat.click());
  watch(["result"], () => (ui.heatControls.hidden = !state.result));
  apply();

  function explain(event) {
    const sheet = event.target.closest(".sheet");
    const selecting = event.type === "pointermove" && event.buttons;
    if (!sheet?.map || !ui.heat.checked || selecting) return tip(null);
    const { left, top, width, height } = sheet.getBoundingClientRect();
    const found = matchesAt(
      sheet.map,
      (event.clientX - left) / width,
      (event.clientY - top) / height,
    );
    const lines = found
      .slice(0, WORDS_IN_A_TIP)
      .map(([word, strength]) => el("p", {}, el("strong", {}, word), ` ${percent(strength)}`));
    return lines.length ? tip(event, lines) : tip(null);
  }
  for (const type of ["pointermove", "pointerup"]) ui.frame.addEventListener(type, explain);
  ui.frame.addEventListener("mouseleave", () => tip(null));
  document.addEventListener("scroll", () => tip(null), { capture: true });
}

/** Gives a function that shows `content` above a pointer event, or hides it given null. */
function tooltip(node) {
  return (event, ...content) => {
    node.hidden = !event;
    if (!event) return;
    fill(node, content);
    const half = node.offsetWidth / 2;
    node.style.left = `${Math.min(Math.max(half, event.clientX), innerWidth - half)}px`;
    node.style.top = `${event.clientY}px`;
  };
}
