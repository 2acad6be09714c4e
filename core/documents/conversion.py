"""Turns a file into the plain PDF that a library keeps. Runs in a worker."""

import io
import mmap
import shutil
import zipfile
from pathlib import Path

import pymupdf
from PIL import Image, ImageOps

from core.documents.intake import Kind, check_page_count
from core.errors import CmdrError, PasswordError

DAMAGED = "The file is damaged or incomplete, as when a download is cut short. Get a fresh copy."
SEALED = "The file is locked by DRM or a certificate. Add a copy without that protection."
# Files whose pages are only a notice, by the key in their catalog that gives them away.
HOLLOW = {
    "NeedsRendering": "The file is an XFA form, which only Adobe's programs can show. "
    "Print it to a PDF there and add that.",
    "Collection": "The file is a PDF portfolio, a wrapper around other files. "
    "Extract them and add them instead.",
}
# Cameras claim 72 dpi and screenshots 96 whatever they show; above that it is a scanner's figure.
MIN_SCAN_DPI = 100
A4_WIDTH = 595
EPUB_LAYOUT = {"width": 482, "height": 680, "fontsize": 11}


def write_pdf(source: Path, kind: Kind, target: Path, password: str | None) -> None:
    try:
        if kind == "pdf":
            _from_pdf(source, target, password)
        else:
            with _from_image(source) if kind == "image" else _from_epub(source) as document:
                _save(document, target)
    except (pymupdf.FileDataError, pymupdf.mupdf.FzErrorFormat, zipfile.BadZipFile) as error:
        sealed = "encryption" in str(error.__cause__)
        raise CmdrError(SEALED if sealed else DAMAGED) from None


def _from_pdf(source: Path, target: Path, password: str | None) -> None:
    with pymupdf.open(source, filetype="pdf") as document:
        if not document.is_pdf or (document.is_repaired and _cut_short(source)):
            raise CmdrError(DAMAGED)
        locked = document.is_encrypted
        if locked and not password:
            raise PasswordError("The file needs a password. Add it again with its password.")
        if locked and not document.authenticate(password):
            raise PasswordError("The password is wrong. Add the file again with the right one.")
        if not document.page_count:
            raise CmdrError(DAMAGED)
        check_page_count(document.page_count)
        for key, message in HOLLOW.items():
            hollow = document.xref_get_key(document.pdf_catalog(), key)[1] not in ("null", "false")
            if hollow and document.page_count == 1:
                raise CmdrError(message)
        # A repair reads the whole file, so it is done once, here.
        if locked or document.is_repaired:
            _save(document, target)
        else:
            shutil.copyfile(source, target)


def _cut_short(source: Path) -> bool:
    """Whether the file stops before its trailer. MuPDF would open it and silently lack pages."""
    with source.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return max(data.rfind(b"%%EOF"), data.rfind(b"startxref")) <= data.rfind(b" obj")


def _from_image(source: Path) -> pymupdf.Document:
    document = pymupdf.open()
    try:
        with Image.open(source) as image:
            # Further frames of a phone's JPEG are previews and depth maps, not pages.
            frames = getattr(image, "n_frames", 1) if image.format == "TIFF" else 1
            check_page_count(frames)
            for frame in range(frames):
                image.seek(frame)
                _add_picture(document, image)
    except Image.DecompressionBombError:
        raise CmdrError("The image is over the limit of 178 megapixels. Scale it down.") from None
    except (OSError, SyntaxError, TypeError, ValueError):  # Pillow's ways to say "cannot decode"
        raise CmdrError(DAMAGED) from None
    return document


def _add_picture(document: pymupdf.Document, image: Image.Image) -> None:
    picture = ImageOps.exif_transpose(image)
    if picture.mode.startswith("I"):
        picture = picture.convert("I").point(lambda value: value / 256).convert("L")
    elif picture.has_transparency_data:
        paper = Image.new("RGBA", picture.size, "white")
        picture = Image.alpha_composite(paper, picture.convert("RGBA")).convert("RGB")
    elif picture.mode not in ("1", "L", "RGB"):
        picture = picture.convert("RGB")
    across, down = (float(dpi) for dpi in image.info.get("dpi", (0, 0)))
    if not (across >= MIN_SCAN_DPI and down > 0):
        across = down = min(picture.size) * 72 / A4_WIDTH
    page = document.new_page(width=picture.width * 72 / across, height=picture.height * 72 / down)
    stream = io.BytesIO()
    if image.format in ("JPEG", "MPO") or image.info.get("compression") == "jpeg":
        picture.save(stream, "JPEG", quality=92)
    else:
        picture.save(stream, "PNG", compress_level=1)
    xref = page.insert_image(page.rect, stream=stream.getvalue(), keep_proportion=False)
    if document.xref_get_key(xref, "Filter")[0] == "null":
        # MuPDF would hold every page's raw pixels until the file is saved.
        document.update_stream(xref, document.xref_stream(xref), compress=True)


def _from_epub(source: Path) -> pymupdf.Document:
    with zipfile.ZipFile(source) as archive:
        if {"META-INF/rights.xml", "META-INF/sinf.xml"} & set(archive.namelist()):
            raise CmdrError(SEALED)
    with pymupdf.open(source, filetype="epub") as book:
        book.layout(**EPUB_LAYOUT)
        check_page_count(book.page_count)
        document = pymupdf.open("pdf", book.convert_to_pdf())
        document.set_metadata({"title": book.metadata["title"]})
        document.set_toc(book.get_toc())
    return document


def _save(document: pymupdf.Document, target: Path) -> None:
    try:
        document.save(target, deflate=True, no_new_id=True, encryption=pymupdf.PDF_ENCRYPT_NONE)
    except pymupdf.mupdf.FzErrorSystem as error:
        raise OSError(error.m_text) from None
