import pytest


@pytest.fixture
def saved(tmp_path):
    """Writes a document or bytes to a file, and gives its path."""

    def save(content, name="given.pdf", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.tobytes(**options))
        return path

    return save


@pytest.fixture
def fully_read(readers, saved):
    """A page as indexing reads it: through the workers, with OCR if the text pass asks for it."""

    def read(page):
        path = saved(page.parent)
        (reading,) = readers.pages(path, [1])
        return next(readers.recognise(path, [1])) if reading.needs_ocr else reading.page

    return read
