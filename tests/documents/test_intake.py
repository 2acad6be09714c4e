"""What gets into a library, what is refused, and why."""

import io
import zipfile
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
import pymupdf
import pytest
from PIL import ExifTags, Image

from core.documents.intake import MAX_BYTES, MAX_PAGES
from core.documents.page import OutlineEntry
from core.errors import CmdrError, PasswordError
from tests.documents.making import (
    LINES,
    encoded,
    lines_of,
    new_page,
    numbered,
    picture_of,
    turned,
    write,
)


@pytest.fixture
def target(tmp_path):
    return tmp_path / "kept.pdf"


def archive(**members):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as zipped:
        for name, content in members.items():
            zipped.writestr(name, content)
    return stream.getvalue()


def epub(**extra):
    container = Element("container")
    SubElement(SubElement(container, "rootfiles"), "rootfile", {"full-path": "book.opf"})
    package = Element("package")
    SubElement(SubElement(package, "metadata"), "title").text = "Boilers"
    SubElement(SubElement(package, "manifest"), "item", id="one", href="one.xhtml")
    SubElement(SubElement(package, "spine"), "itemref", idref="one")
    chapter = Element("html")
    SubElement(SubElement(chapter, "body"), "p").text = LINES[0]
    parts = {"META-INF/container.xml": container, "book.opf": package, "one.xhtml": chapter}
    members = {name: tostring(part) for name, part in parts.items()}
    return archive(mimetype="application/epub+zip", **members, **extra)


def with_catalog_key(key, value):
    document = numbered(1)
    document.xref_set_key(document.pdf_catalog(), key, value)
    return document.tobytes()


def with_certificate():
    locked = numbered(1).tobytes(encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw="x")
    return locked.replace(b"/Standard", b"/PubSec00")


REFUSALS = {
    "nothing": (lambda: b"", "empty"),
    "zeros": (lambda: bytes(5000), "empty"),
    "web page": (lambda: b"\n<!DOCTYPE html>" + tostring(Element("html")), "web page"),
    "text": (lambda: b"Dear Sir, please find attached", "not a PDF"),
    "office": (lambda: archive(**{"word/document.xml": "x"}), "Office"),
    "zipped pdf": (lambda: archive(**{"a.pdf": numbered(1).tobytes()}), "ZIP"),
    "only a header": (lambda: b"%PDF-1.7\n", "damaged"),
    "half a png": (lambda: encoded(Image.effect_noise((200, 200), 50))[:9000], "damaged"),
    "half a jpeg": (lambda: encoded(Image.effect_noise((200, 200), 50), "JPEG")[:9000], "damaged"),
    "half an epub": (lambda: epub()[:300], "damaged"),
    "drm": (lambda: epub(**{"META-INF/rights.xml": "x"}), "DRM"),
    "certificate": (with_certificate, "certificate"),
    "xfa": (lambda: with_catalog_key("NeedsRendering", "true"), "XFA"),
    "portfolio": (lambda: with_catalog_key("Collection", "<</View/D>>"), "portfolio"),
}


@pytest.mark.parametrize("kind", REFUSALS)
def test_a_refusal_names_its_cause_and_writes_nothing(readers, saved, target, kind):
    make, cause = REFUSALS[kind]
    with pytest.raises(CmdrError, match=cause):
        readers.prepare(saved(make()), target)
    assert not target.exists()


@pytest.mark.parametrize("share", [0.1, 0.5, 0.8, 0.97])
@pytest.mark.parametrize("compact", [False, True])
def test_a_download_cut_short_is_refused_even_if_it_opens(readers, saved, target, share, compact):
    whole = numbered(20).tobytes(use_objstms=compact)
    with pytest.raises(CmdrError, match="incomplete"):
        readers.prepare(saved(whole[: int(share * len(whole))]), target)


def test_a_missing_file_or_a_folder(readers, tmp_path, target):
    for source in (tmp_path / "absent.pdf", tmp_path):
        with pytest.raises(CmdrError, match="cannot be opened"):
            readers.prepare(source, target)


def test_the_limits(readers, saved, target):
    large = saved(b"%PDF-1.7")
    with large.open("r+b") as file:
        file.truncate(MAX_BYTES + 1)
    with pytest.raises(CmdrError, match="limit of 1 GB"):
        readers.prepare(large, target)
    document = numbered(1)
    tree = int(document.xref_get_key(document.pdf_catalog(), "Pages")[1].split()[0])
    pages = [document.get_new_xref() for _ in range(MAX_PAGES + 1)]
    for xref in pages:
        document.update_object(xref, f"<</Type/Page/Parent {tree} 0 R/MediaBox[0 0 9 9]>>")
    kids = " ".join(f"{xref} 0 R" for xref in pages)
    document.update_object(tree, f"<</Type/Pages/Count {MAX_PAGES + 1}/Kids[{kids}]>>")
    with pytest.raises(CmdrError, match="20,001 pages, over the limit of 20,000"):
        readers.prepare(saved(document), target)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: data,
        lambda data: b"HTTP/1.1 200 OK\r\n" * 200 + data,
        lambda data: data + b"\0 Page generated in 3 ms" * 200,
        lambda data: data.replace(b"startxref\n", b"startxref\n1"),
        lambda data: data.replace(b"%%EOF", b""),
    ],
    ids=["sound", "junk before", "junk after", "wrong offset", "no end mark"],
)
def test_a_file_with_every_page_gets_in(readers, saved, target, spoil):
    source = saved(spoil(numbered(3).tobytes()), "Résumé (2).PDF")
    assert readers.prepare(source, target).pages == 3
    assert next(readers.pages(target, [3])).page.text == "This is sheet 3 of the book."


@pytest.mark.parametrize("method", [pymupdf.PDF_ENCRYPT_RC4_128, pymupdf.PDF_ENCRYPT_AES_256])
def test_passwords(readers, saved, target, method):
    source = saved(numbered(1), encryption=method, user_pw="sésame", owner_pw="master")
    for password, cause in ((None, "needs a password"), ("guess", "password is wrong")):
        with pytest.raises(PasswordError, match=cause):
            readers.prepare(source, target, password)
        assert not target.exists()
    readers.prepare(source, target, "sésame")
    assert "sheet 1" in next(readers.pages(target, [1])).page.text
    assert "sésame".encode() not in target.read_bytes()


def test_restrictions_without_a_password_to_open_ask_for_none(readers, saved, target):
    source = saved(numbered(1), encryption=pymupdf.PDF_ENCRYPT_AES_256, owner_pw="x", permissions=0)
    readers.prepare(source, target, "meant for another file")
    assert "sheet 1" in next(readers.pages(target, [1])).page.text


def test_a_photo_is_turned_as_its_camera_says(readers, saved, target):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    photo = encoded(turned(picture_of(write(new_page())), 90), "JPEG", exif=exif)
    readers.prepare(saved(photo, "photo.jpg"), target)
    (page,) = readers.recognise(target, [1])
    assert page.width > page.height and lines_of(page) == list(LINES)
    assert page.boxes[0][:2] == pytest.approx((0.1, 0.23), abs=0.02)


@pytest.mark.parametrize(
    ("kind", "convert"),
    [
        (
            "PNG",
            lambda grey: Image.merge(
                "LA", [grey.point(lambda v: 0), grey.point(lambda v: 255 - v)]
            ),
        ),
        ("PNG", lambda grey: Image.fromarray(np.asarray(grey).astype(np.uint16) * 257)),
        ("PNG", lambda grey: grey.convert("P")),
        ("JPEG", lambda grey: grey.convert("CMYK")),
        ("TIFF", lambda grey: grey.convert("1")),
    ],
    ids=["transparent", "16-bit", "palette", "cmyk", "bilevel"],
)
def test_an_image_looks_the_same_however_it_is_stored(readers, saved, target, kind, convert):
    grey = Image.linear_gradient("L")
    readers.prepare(saved(encoded(convert(grey), kind), "image"), target)
    (picture,) = readers.images(target, [1], 32 * 32)
    shades = np.asarray(picture.convert("L")).mean(axis=1)
    assert shades == pytest.approx(np.linspace(4, 251, 32), abs=35)


def test_a_very_long_screenshot_keeps_its_detail(readers, saved, target):
    picture = picture_of(write(new_page(400, 5000), pitch=2400), dpi=96)
    readers.prepare(saved(encoded(picture), "chat.png"), target)
    assert lines_of(next(readers.recognise(target, [1]))) == list(LINES)


def test_a_fax_has_a_page_for_each_frame_at_its_true_shape(readers, saved, target):
    first, *rest = (Image.new("1", (1728, 1078), 1) for _ in range(3))
    options = {"append_images": rest, "compression": "group4", "dpi": (204, 98)}
    source = saved(encoded(first, "TIFF", save_all=True, **options), "fax.tif")
    assert readers.prepare(source, target).pages == 3
    page = next(readers.pages(target, [3])).page
    assert (page.width, page.height) == pytest.approx((610, 792), abs=1)
    assert target.stat().st_size < 50_000


def test_an_epub(readers, saved, target):
    info = readers.prepare(saved(epub(), "book.epub"), target)
    assert (info.pages, info.title) == (1, "Boilers")
    assert next(readers.pages(target, [1])).page.text == LINES[0]


def test_outline_labels_and_links(readers, saved, target):
    document = numbered(3)
    document.set_toc([[1, "Care\u202e", 2, 75], [2, "\ufb01lters", 3, 150]])
    roman, annex = {"style": "r"}, {"prefix": "A-", "style": "D"}
    document.set_page_labels([{"startpage": 0, **roman}, {"startpage": 2, **annex}])
    destination = f"<</filters[{document.page_xref(2)} 0 R/XYZ 0 75 0]>>"
    document.xref_set_key(document.pdf_catalog(), "Dests", destination)
    page = document[0]
    sheet, book, this = (page.search_for(words)[0] for words in ("sheet 1", "book", "This"))
    to = pymupdf.Point(0, 60)
    page.insert_link({"kind": pymupdf.LINK_GOTO, "from": sheet, "page": 1, "to": to})
    page.insert_link({"kind": pymupdf.LINK_NAMED, "from": book, "name": "filters"})
    page.insert_link({"kind": pymupdf.LINK_URI, "from": this, "uri": "https://example.org/#page=2"})
    page.set_rotation(90)

    info = readers.prepare(saved(document), target)
    assert info.outline == (OutlineEntry(1, "Care", 2, 0.25), OutlineEntry(2, "filters", 3, 0.5))
    pages = [reading.page for reading in readers.pages(target, [1, 2, 3])]
    assert [page.label for page in pages] == ["i", "ii", "A-1"]
    links = [(pages[0].text[k.start : k.end], k.page, k.top) for k in pages[0].links]
    assert links == [("sheet 1", 2, 0.2), ("book.", 3, 0.75)]


def test_an_outline_that_loops_costs_only_the_outline(readers, saved, target):
    document = numbered(2)
    document.set_toc([[1, "One", 1], [1, "Two", 2]])
    first, second = document.get_outline_xrefs()
    document.xref_set_key(second, "Next", f"{first} 0 R")
    assert readers.prepare(saved(document), target).pages == 2
