"""In Chromium, the time from a question to its drawn heatmap, and of a step along the chain.

    python -m benchmarks.ui LIBRARY_FOLDER [--questions questions.jsonl] [--count 20]

Every question searches the whole library. Without a file, questions are lines of its pages.
"""

import argparse
import json
import random
import shutil
import statistics
import sys
from collections.abc import Sequence
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.bench import opened
from benchmarks.processes import serving
from core.library import Library

TARGET_MS = {"question to heatmap": 500, "step along the chain": 150}
# A glance at the page before the next click. The screen prefetches the chain meanwhile.
GLANCE_MS = 1000
STEPS_A_QUESTION = 2
# Of a question's length.
WORDS = range(8, 20)


def page_lines(library: Library, rng: random.Random, count: int) -> list[str]:
    pages = (page for volume in library.volumes() for page in library.shelf.pages(volume))
    lines = {line for page in pages for line in page.text.split("\n") if len(line.split()) in WORDS}
    return rng.sample(sorted(lines), count)


def measure(url: str, questions: Sequence[str]) -> tuple[list[float], list[float]]:
    """Milliseconds for each question and each step. The first question only loads the models."""
    timed_click = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
    asks, steps = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.goto(url)
        page.wait_for_selector(".card")
        for question in questions:
            page.get_by_label("Question", exact=True).fill(question)
            asks.append(page.get_by_role("button", name="Ask", exact=True).evaluate(timed_click))
            for step in page.locator(".step:not(.the-hit)").all()[:STEPS_A_QUESTION]:
                page.wait_for_timeout(GLANCE_MS)
                steps.append(step.evaluate(timed_click))
            page.wait_for_timeout(GLANCE_MS)
    return asks[1:], steps[STEPS_A_QUESTION:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("--questions", type=Path, help='JSON Lines, each with a "query"')
    parser.add_argument("--count", type=int, default=20)
    given = parser.parse_args()
    folder, rng = given.library.absolute(), random.Random(0)
    with opened(folder) as library:
        figures: dict[str, object] = {"pages": sum(each.pages for each in library.volumes())}
        if given.questions:
            lines = given.questions.read_text(encoding="utf-8").splitlines()
            questions = [json.loads(line)["query"] for line in rng.sample(lines, given.count + 1)]
        else:
            questions = page_lines(library, rng, given.count + 1)
    with serving(folder) as server:
        times = dict(zip(TARGET_MS, measure(server.url, questions), strict=True))
    for name, taken in times.items():
        figures[name] = {
            "median ms": round(statistics.median(taken)),
            "slowest ms": round(max(taken)),
            "target ms": TARGET_MS[name],
        }
    print(json.dumps(figures, indent=1))
    sys.exit(any(statistics.median(times[name]) > limit for name, limit in TARGET_MS.items()))


if __name__ == "__main__":
    main()
