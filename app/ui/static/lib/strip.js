// The strip under the viewer: the whole document from left to right, with each page's relevance.

import { fill, svg } from "./dom.js";
import { relevance, whenIdle } from "./pages.js";
import { documentNamed, state, watch } from "./state.js";
import { percent } from "./wording.js";

// In a long document a page is thinner than a pixel, so a click takes the best one this near.
const SNAP_PIXELS = 4;

export function mountStrip({ strip, bars, cursor }, turnTo, tip) {
  let scores = [];
  let drawn = [];
  const pages = () => documentNamed(state.spot?.doc)?.pages ?? 1;

  function drawBars() {
    const path = scores.map((score, index) => `M${index + 0.5} 1v${-score}`).join("");
    bars.setAttribute("viewBox", `0 0 ${pages()} 1`);
    bars.style.setProperty("--pages", pages());
    fill(bars, svg("path", { d: path }));
  }

  watch(["spot", "result"], () => {
    const wanted = [state.spot?.doc, state.result];
    if (wanted.every((value, index) => value === drawn[index])) return;
    [drawn, scores] = [wanted, []];
    drawBars();
    whenIdle("visible", async () => {
      const loaded = drawn === wanted && wanted[0] && (await relevance(wanted[0]));
      if (!loaded || drawn !== wanted) return;
      scores = loaded;
      drawBars();
    });
  });

  watch(["spot", "page", "library"], () => {
    cursor.style.left = `${((state.page - 0.5) / pages()) * 100}%`;
    strip.hidden = pages() < 2;
    strip.ariaValueMax = pages();
    strip.ariaValueNow = state.page ?? 1;
    strip.ariaValueText = `Page ${state.page} of ${pages()}`;
  });

  function pageAt({ clientX }) {
    const { left, width } = strip.getBoundingClientRect();
    const at = (x) => Math.min(pages(), Math.max(1, Math.ceil(((x - left) / width) * pages())));
    let best = at(clientX);
    if (width / pages() > 2 * SNAP_PIXELS) return best;
    for (let page = at(clientX - SNAP_PIXELS); page <= at(clientX + SNAP_PIXELS); page += 1) {
      if (scores[page - 1] > scores[best - 1]) best = page;
    }
    return best;
  }

  strip.addEventListener("click", (event) => turnTo(pageAt(event)));
  strip.addEventListener("pointerleave", () => tip(null));
  strip.addEventListener("pointermove", (event) => {
    const page = pageAt(event);
    tip(event, `Page ${page}`, scores.length > 0 && ` · relevance ${percent(scores[page - 1])}`);
  });
  // The left and right arrows turn pages wherever the focus is.
  strip.addEventListener("keydown", (event) => {
    const page = { Home: 1, End: pages() }[event.key];
    if (!page) return;
    event.preventDefault();
    turnTo(page);
  });
}
