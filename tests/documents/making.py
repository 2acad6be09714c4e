"""Makes the PDFs that these tests read."""

import io
import re
import textwrap

import pymupdf
from PIL import Image, ImageChops

from core.documents import reading
from core.documents.runs import union

LINES = (
    "Close the inlet valve before draining the boiler.",
    "Replace the rubber gasket every second winter.",
    "A whistling sound means trapped air in the pipes.",
)
LEFT = (
    "The harbour was dredged in the spring and the first ships came in before the end of summer, "
    "bringing timber and salt from the north and taking away wool, cheese and barrels of cider "
    "that the farms had no other way to sell at any price worth having"
)
RIGHT = (
    "A railway reached the town forty years later and within a decade the quays stood empty, for "
    "no captain could match the speed of a goods train and no merchant cared to wait on the tide "
    "when the morning express left at seven whatever the weather did"
)


def new_page(width=400, height=300):
    return pymupdf.open().new_page(width=width, height=height)


def write(page, lines=LINES, x=40, y=80, pitch=14, **style):
    for index, line in enumerate(lines):
        page.insert_text((x, y + index * pitch), line, **style)
    return page


def column(text):
    return textwrap.wrap(text, 34)


def picture_of(page, dpi=150):
    return page.get_pixmap(dpi=dpi).pil_image()


def encoded(picture, kind="PNG", **options):
    stream = io.BytesIO()
    picture.save(stream, kind, **options)
    return stream.getvalue()


def scan(picture, dpi=150):
    page = new_page(picture.width * 72 / dpi, picture.height * 72 / dpi)
    page.insert_image(page.rect, stream=encoded(picture))
    return page


def turned(picture, degrees):
    return picture.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor="white")


def remapped(page, swap):
    """Gives the page's first font a character map that reports `swap(c)` for each character."""
    pairs = [f"<{code:02x}> <{ord(swap(chr(code))):04x}>" for code in range(33, 127)]
    document, xref = page.parent, page.parent.get_new_xref()
    document.update_object(xref, "<<>>")
    cmap = (
        "/CIDInit /ProcSet findresource begin 12 dict begin begincmap "
        f"1 begincodespacerange <00> <ff> endcodespacerange {len(pairs)} beginbfchar "
        f"{' '.join(pairs)} endbfchar endcmap end end"
    )
    document.update_stream(xref, cmap.encode())
    document.xref_set_key(page.get_fonts()[0][0], "ToUnicode", f"{xref} 0 R")
    return page


def make_endless(page):
    """Forms that each draw the next ten times over: a small file that no renderer finishes."""
    document, inner = page.parent, None
    for _ in range(12):
        xref = document.get_new_xref()
        resources = f"/Resources<</XObject<</F {inner} 0 R>>>>" if inner else ""
        document.update_object(xref, f"<</Subtype/Form/BBox[0 0 99 99]{resources}>>")
        document.update_stream(xref, b"/F Do " * 10 if inner else b"q Q")
        inner = xref
    document.xref_set_key(page.xref, "Resources", f"<</XObject<</F {inner} 0 R>>>>")
    document.update_stream(page.get_contents()[0], b"/F Do")


def numbered(count):
    document = pymupdf.open()
    for number in range(1, count + 1):
        write(document.new_page(width=400, height=300), [f"This is sheet {number} of the book."])
    return document


def reopened(page):
    return pymupdf.open("pdf", page.parent.tobytes())[page.number]


def read(page):
    return reading.read(reopened(page)).page


def needs_ocr(page):
    return reading.read(reopened(page)).needs_ocr


def lines_of(page):
    return [page.text[line.start : line.end] for line in page.lines]


def paragraphs_of(page):
    spans = {}
    for line in page.lines:
        spans[line.block] = spans.get(line.block, (line.start,))[0], line.end
    return [page.text[start:end].replace("\n", " ") for start, end in spans.values()]


def box_of(page, phrase):
    match = re.search(r"\s+".join(map(re.escape, phrase.split())), page.text)
    assert match, f"{phrase!r} is not in {page.text!r}"
    return union(page.boxes[page.words_in(*match.span())].tolist())


def red_box(picture):
    """Where the red ink is, in fractions: the true place of a word that a test wrote in red."""
    red, green, _ = picture.convert("RGB").split()
    x0, y0, x1, y1 = ImageChops.subtract(red, green).point(lambda v: 255 * (v > 100)).getbbox()
    return x0 / picture.width, y0 / picture.height, x1 / picture.width, y1 / picture.height
