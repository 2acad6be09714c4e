"""Small documents with real headings, tables and links, written a line at a time."""

import pymupdf

FILLER = [
    "Keep the packaging until the end of the warranty period, in case of a return.",
    "Wipe the housing with a damp cloth and let it dry in the open air afterwards.",
    "Children must be supervised so that they do not play with the appliance.",
    "Old equipment belongs at a collection point and never in household waste.",
]


def write_book(path, pages, *, outline=False, header=None):
    """A line is a paragraph; "# " and "## " make headings, and tabs make the cells of a row."""
    bookmarks = []
    with pymupdf.open() as pdf:
        for number, lines in enumerate(pages, 1):
            page, top = pdf.new_page(), 120
            if header:
                page.insert_text((72, 40), header, fontsize=9)
                page.insert_text((290, 810), str(number + 100), fontsize=9)
            for line in lines:
                level = len(line) - len(line.lstrip("#"))
                text = line[level:].strip()
                if level:
                    bookmarks.append([level, text, number])
                font = {"fontname": "hebo" if level else "helv", "fontsize": (10, 18, 14)[level]}
                if not text.isascii():
                    font["fontname"] = "china-s"
                for column, cell in enumerate(text.split("\t")):
                    page.insert_text((72 + 150 * column, top), cell, **font)
                top += 16 if "\t" in text else 30
        if outline:
            pdf.set_toc(bookmarks)
        pdf.save(path)
    return path
