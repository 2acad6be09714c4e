"""The sample manual shows what its example questions claim."""

import pytest

from core.sample import EXAMPLES, write_sample
from tests.documents.making import lines_of

# For each example: the answer, and the question's words that only the context page has.
EVIDENCE = [
    ("Sleeve gland nut\tM30\t36 mm\t3.5 Nm", "tightening torque"),
    ("charged to 2.4 bar", "expansion vessel"),
    ("SRF runs for 45 seconds", "standby recirculation flush"),
    ("Carbon block 3.2 bar", None),
]


@pytest.fixture(scope="module")
def sample(tmp_path_factory):
    path = tmp_path_factory.mktemp("sample") / "sample.pdf"
    write_sample(path)
    return path


def test_it_is_the_same_file_every_time(sample, tmp_path):
    write_sample(tmp_path / "again.pdf")
    assert (tmp_path / "again.pdf").read_bytes() == sample.read_bytes()


@pytest.mark.parametrize(("example", "evidence"), list(zip(EXAMPLES, EVIDENCE, strict=True)))
def test_an_answer_needs_its_context_page(readers, sample, example, evidence):
    def text(number):
        return next(readers.pages(sample, [number])).page.text.replace("\n", " ")

    answer, lent = evidence
    assert answer in text(example.page)
    if lent:
        assert lent in example.question and lent in text(example.context_page).lower()
        assert lent not in text(example.page).lower()


def test_every_page_has_its_header_number_and_headings(readers, sample, tmp_path):
    info = readers.prepare(sample, tmp_path / "kept.pdf")
    readings = list(readers.pages(sample, range(1, info.pages + 1)))
    assert info.pages == 12 and not any(reading.needs_ocr for reading in readings)
    lines = [lines_of(reading.page) for reading in readings]
    assert [(page[0], page[-1]) for page in lines[1:]] == [
        (info.title, str(n)) for n in range(2, 13)
    ]
    assert info.outline and all(entry.title in lines[entry.page - 1] for entry in info.outline)
    assert [link.page for link in readings[1].page.links] == [e.page for e in info.outline]
