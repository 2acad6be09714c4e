"""Runs from a page's own text: its text layer, form values and comments. Runs in a worker."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise
from typing import Any

import pymupdf

from core.documents.characters import CJK, RIGHT_TO_LEFT, UNMAPPED, clean
from core.documents.mojibake import has_holes, looks_garbled
from core.documents.page import Box
from core.documents.runs import CELL_GAP, WORD_GAP, Run, Word, covered, split_at_gaps, tidy, upright

# Ligatures stay whole until cleaning, so that right-to-left text is not reversed inside them.
_FLAGS = pymupdf.TEXT_MEDIABOX_CLIP | pymupdf.TEXT_PRESERVE_LIGATURES
_PAINTED = pymupdf.mupdf.FZ_STEXT_FILLED | pymupdf.mupdf.FZ_STEXT_STROKED
# Font flags are often missing, and then the name tells.
_BOLD = re.compile(r"bold|black|heavy|demi|-medi|(cm|sf|ec)(ss)?bx|cmb\d", re.IGNORECASE)
_MONO = re.compile(r"mono(?!type)|courier|consol|monl|(cm|sf|ec|tx)(sl|i)?tt", re.IGNORECASE)
_MARK = re.compile(r"[-−]?\d+(,\d+)*|TM|SM")
# The share of a font's size that lies above the baseline. Fonts' own figures vary wildly.
ASCENT = 0.8
NOTE_SIZE = 9.0
# With more characters than this in its distinct words, one page is evidence enough on a font.
TELLING_SAMPLE = 400

Raw = dict[str, Any]
Size = tuple[float, float]


@dataclass(frozen=True)
class TextLayer:
    """`doubtful` runs are set in fonts whose character map seems wrong.

    `doubtful_boxes` also cover the text of such fonts that came out as no words at all.
    `broken_fonts` are those of them that are surely wrong, however much of their text is right.
    """

    runs: list[Run]
    doubtful: list[Run]
    doubtful_boxes: list[Box]
    broken_fonts: set[str]


def read_layer(page: pymupdf.Page, rules: Sequence[Box]) -> TextLayer:
    """The runs of an unrotated page in the order of its content. `rules` are its thin lines."""
    size = page.rect.width, page.rect.height
    shown: list[Run] = []
    hidden: list[Run] = []
    by_font: defaultdict[str, list[Any]] = defaultdict(list)
    for line, words in _lines(page.get_textpage(flags=_FLAGS)):
        span = _main_span(line)
        by_font[span["font"]] += words
        (shown if span["char_flags"] & _PAINTED else hidden).extend(_runs(line, span, words, size))
    # A scan's invisible OCR layer counts, but not where the same place has visible text.
    boxes = [run.box for run in shown] if hidden else []
    runs = _without_overprints(shown + [run for run in hidden if not covered(run.box, boxes, 0.5)])
    _restore_underscores(runs, rules)
    texts = {font: [word[4] for word in words] for font, words in by_font.items()}
    broken = {font for font, words in texts.items() if has_holes(words)}
    garbled = broken | {font for font, words in texts.items() if _is_garbled(page, font, words)}
    runs = _turn_vertical(runs, size)
    doubtful = [run for run in runs if run.font in garbled]
    boxes = [word[:4] for font in garbled for word in by_font[font]]
    return TextLayer(runs, doubtful, boxes, broken)


def _main_span(line: Raw) -> Raw:
    lengths = [len(span["text"].strip()) for span in line["spans"]]
    return line["spans"][lengths.index(max(lengths))]


def _is_garbled(page: pymupdf.Page, font: str, words: list[str]) -> bool:
    """A few lines of code can look like nonsense. A wrong font is wrong on the next page too."""
    if not looks_garbled(words):
        return False
    text = "".join(set(words))
    if len(text) > TELLING_SAMPLE or UNMAPPED.search(text):
        return True
    beside = {page.number - 1, page.number + 1}.intersection(range(len(page.parent)))
    return looks_garbled(
        words
        + [
            word[4]
            for number in beside
            for line, on_line in _lines(page.parent[number].get_textpage(flags=_FLAGS))
            if _main_span(line)["font"] == font
            for word in on_line
        ]
    )


def read_comments(page: pymupdf.Page) -> Iterator[Run]:
    """Comments that show only in a pop-up. Their words share the box of the mark that opens it."""
    for annotation in page.annots():
        printed = annotation.type[0] == pymupdf.PDF_ANNOT_FREE_TEXT
        if printed or annotation.flags & pymupdf.PDF_ANNOT_IS_HIDDEN:
            continue
        x0, y0, x1, y1 = annotation.rect
        words = [
            replace(piece, box=(x0, y0, x1, y1))
            for index, text in enumerate(clean(annotation.info["content"]).split())
            for piece in tidy(Word(text, (x0, y0, x1, y1), index, index + 1, spaced=True), 0)
        ]
        if words:
            yield Run(words, y0, y0 + NOTE_SIZE, NOTE_SIZE)


def _lines(text: pymupdf.TextPage) -> Iterator[tuple[Raw, list[Any]]]:
    """Each of MuPDF's lines with its words, as tuples of x0, y0, x1, y1 and text.

    Listing characters costs five times as much, so only right-to-left lines get that.
    """
    blocks = {block["number"]: block["lines"] for block in text.extractDICT()["blocks"]}
    detailed = None
    for (block, index), group in groupby(text.extractWORDS(), key=lambda word: word[5:7]):
        words, lines = list(group), blocks.get(block, ())
        if index >= len(lines) or not lines[index]["spans"]:
            continue
        if _has_right_to_left([word[4] for word in words]):
            detailed = detailed or {b["number"]: b for b in text.extractRAWDICT()["blocks"]}
            words = _mend_ligatures(words, detailed[block]["lines"][index])
        for span in lines[index]["spans"][1:]:
            if span["flags"] & pymupdf.TEXT_FONT_SUPERSCRIPT:
                words = [_lift(word, span) for word in words]
        yield lines[index], words


def _has_right_to_left(words: list[str]) -> bool:
    text = "".join(words)
    return not text.isascii() and bool(RIGHT_TO_LEFT.search(text))


def _lift(word: Any, superscript: Raw) -> Any:
    """Keep a footnote mark out of the word before it, and an exponent out of its number."""
    mark, left = superscript["text"].strip(), superscript["bbox"][0]
    if not (word[0] < left < word[2] and _MARK.fullmatch(mark)):
        return word
    head, _, tail = word[4].rpartition(mark)
    if len(head) < 3 and not head.isdigit():  # m², or the x² of a formula
        return word
    return (*word[:4], head + ("^" if head[-1].isdigit() else " ") + mark + tail)


def _mend_ligatures(words: list[Any], line: Raw) -> list[Any]:
    """Undo the reversal that letters sharing one glyph, such as lam and alef, get with the line.

    A glyph's first letter has its width and the others have none, so those must come after it.
    """
    stored, mended, waiting = "", "", ""
    for char in (char for span in line["spans"] for char in span["chars"]):
        x0, y0, x1, y1 = char["bbox"]
        stored += char["c"]
        if min(x1 - x0, y1 - y0) < 0.01 and RIGHT_TO_LEFT.match(char["c"]):
            waiting += char["c"]
        else:
            letter = RIGHT_TO_LEFT.match(char["c"])
            mended += char["c"] + waiting[::-1] if letter else waiting + char["c"]
            waiting = ""
    mended += waiting
    result, position = [], 0
    for word in words:
        start = stored.find(word[4], position)
        if start >= 0:
            position = start + len(word[4])
            word = (*word[:4], mended[start:position])
        result.append(word)
    return result


def _runs(line: Raw, span: Raw, raw_words: list[Any], page: Size) -> Iterator[Run]:
    dx, dy = line["dir"]
    turn = (0 if dx > 0 else 2) if abs(dx) >= abs(dy) else (1 if dy > 0 else 3)
    words: list[Word] = []
    for raw in raw_words:
        left, _, right, _ = upright(raw[:4], turn, *page) if turn else raw[:4]
        words += tidy(Word(raw[4], raw[:4], left, right, spaced=bool(words)), turn)
    _, top, _, bottom = upright(span["bbox"], turn, *page)
    size = span["size"]
    if line["wmode"] or (size < 3 and bottom - top > 3 * size):  # Bitmap fonts claim any size.
        size = bottom - top
    else:
        top = upright(span["origin"] * 2, turn, *page)[1] - ASCENT * size
    size = max(size, 0.1)
    styles = [s for s in line["spans"] if any(map(str.isalnum, s["text"]))] or [span]
    bold = all(s["flags"] & pymupdf.TEXT_FONT_BOLD or _BOLD.search(s["font"]) for s in styles)
    mono = all(s["flags"] & pymupdf.TEXT_FONT_MONOSPACED or _MONO.search(s["font"]) for s in styles)
    if _has_right_to_left([word.text for word in words]):
        words = sorted((replace(word, spaced=False) for word in words), key=lambda word: word.left)
    if words:
        run = Run(words, top, top + size, size, turn, bold, mono, span["font"])
        yield from split_at_gaps(run, CELL_GAP)


def _without_overprints(runs: list[Run]) -> list[Run]:
    """Shadows and imitation bold print the same words twice, a hair apart."""
    kept = []
    seen: defaultdict[tuple[str, int], list[Run]] = defaultdict(list)
    for run in runs:
        text, band = run.text, int(run.top / run.size)
        near = (other for step in (-1, 0, 1) for other in seen.get((text, band + step), ()))
        slack = min(run.size, run.right - run.left) / 3
        if not any(abs(o.left - run.left) < slack and abs(o.top - run.top) < slack for o in near):
            kept.append(run)
            seen[text, band].append(run)
    return kept


def _restore_underscores(runs: list[Run], rules: Sequence[Box]) -> None:
    """TeX draws an underscore as a short rule on the baseline, which no text layer holds."""
    by_baseline = defaultdict(list)
    for run in runs if rules else ():
        if not run.turn:
            by_baseline[round(run.top + ASCENT * run.size)].append(run)
    for x0, y0, x1, y1 in rules:
        level = [run for step in (-1, 0, 1, 2) for run in by_baseline[round(y1) - step]]
        if any(w.left < (x0 + x1) / 2 < w.right for run in level for w in run.words):
            continue  # an underline
        for run in level:
            reach = 2 * WORD_GAP * run.size
            touching = [w for w in run.words if w.left - reach < x1 and x0 < w.right + reach]
            if touching and 0.2 < (x1 - x0) / run.size < 0.8:
                mark = Word("_", (x0, y0, x1, y1), x0, x1)
                parts = sorted([*touching, mark], key=lambda word: word.left)
                first = run.words.index(touching[0])
                left, right = parts[0].left, parts[-1].right
                box = left, touching[0].box[1], right, touching[0].box[3]
                joined = Word("".join(word.text for word in parts), box, left, right)
                run.words[first : first + len(touching)] = [joined]
                run.left, run.right = min(run.left, left), max(run.right, right)
                break


def _turn_vertical(runs: list[Run], page: Size) -> list[Run]:
    """Vertical writing is often stored as upright characters, each under the one before."""
    single = [not run.turn and run.length <= 3 for run in runs]
    stacked = set()
    for index, (a, b) in enumerate(pairwise(runs)):
        if (
            single[index]
            and single[index + 1]
            and 0.2 < (b.top - a.top) / a.size < 1.7
            and abs(a.left + a.right - b.left - b.right) < 1.4 * a.size
            and CJK.search(a.text + b.text)
        ):
            stacked |= {index, index + 1}
    if len(stacked) > len(runs) / 2:
        stacked = {index for index, alone in enumerate(single) if alone}
    for index in stacked:
        run = runs[index]
        left, top, right, bottom = upright((run.left, run.top, run.right, run.bottom), 1, *page)
        word = Word(run.text.replace(" ", ""), run.box, left, right)
        runs[index] = replace(run, words=[word], top=top, bottom=bottom, turn=1, mono=False)
    return runs
