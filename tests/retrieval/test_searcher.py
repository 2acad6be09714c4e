"""Searches on real PDFs with the real models."""

import json
from contextlib import closing
from dataclasses import asdict, replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.encoders.recipe import resolve_recipe
from core.library import Library
from core.retrieval import cache, ranking, survey
from core.retrieval.maxsim import maxsim
from core.retrieval.results import SearchOptions
from core.retrieval.searcher import Searcher
from core.sample import EXAMPLES
from core.settings import Settings
from tests.retrieval.books import FILLER, write_book

TOOLS = [
    ["# Workshop handbook", *FILLER],
    ["# Choosing a tool", "Only the Vexmar can cut through frozen granite under water.", *FILLER],
    ["# Storage", *FILLER],
    ["# Batteries", "The Vexmar runs on a 36 volt battery pack.", *FILLER],
    ["# Chargers", "The Dorlin runs on a 12 volt battery pack.", *FILLER],
    ["# Faults", "Code E-204 means that the blade is jammed.", *FILLER],
    ["# More faults", "Code E-240 means that the blade is worn.", "Use --no-pack to skip this."],
    ["# Valves", "Open the red valve before the blue lever.", *FILLER],
    ["Open the blue valve before the red lever.", *FILLER],
    ["公司搬迁新址装修费用增加。"],
    ["本年度研究开发支出有所减少。"],
]


def twin(model, fuse):
    return [[f"# Acme {model} manual"], ["# Care", *FILLER], ["# Power", f"The fuse is {fuse} A."]]


@pytest.fixture(scope="module")
def shelf(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shelf")
    books = {"tools.pdf": TOOLS, "a.pdf": twin("X200", 5), "b.pdf": twin("X300", 8)}
    with closing(Library(Settings(folder=folder / "library"))) as library:
        library.reindex(resolve_recipe("text"))
        for name, pages in books.items():
            library.add(write_book(folder / name, pages))
        library.wait()
        yield library


def best(library, query, **options):
    return library.search(query, SearchOptions(**options)).hits[0]


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.question)
def test_the_samples_questions_find_their_page_through_its_context(sample_library, example):
    result = sample_library.search(example.question)
    hit = result.hits[0]
    assert (hit.page, result.weak) == (example.page, False)
    assert {hit.page - 1, hit.page + 1} <= {link.page for link in hit.context}
    if example.context_page:
        assert hit.context[0].page == example.context_page
        assert set(hit.context[0].words) & set(result.words)


def test_without_context_nothing_is_lent(sample_library):
    result = sample_library.search(EXAMPLES[0].question, SearchOptions(context=False))
    assert not any(link.words for hit in result.hits for link in hit.context)


def test_the_questions_own_words_are_hottest(sample_library):
    hit = best(sample_library, EXAMPLES[0].question)
    page = sample_library.page(hit.doc, hit.page)
    start = page.text.index("Sleeve gland nut")
    boxes = page.boxes[page.words_in(start, start + len("Sleeve gland nut"))]
    hottest = sorted(highlight.box for highlight in hit.highlights[:3])
    assert hottest == [pytest.approx(box.tolist(), abs=1e-3) for box in boxes]


def test_a_described_thing_is_followed_by_its_name(shelf):
    question = "What battery voltage has the tool that cuts frozen granite under water?"
    hits = shelf.search(question).hits
    pages = [hit.page for hit in hits]
    assert pages.index(4) < min(2, pages.index(5))
    link = hits[pages.index(4)].context[0]
    assert (link.page, link.reason) == (2, "describes Vexmar")
    assert "granite" in link.words


@pytest.mark.parametrize(
    ("query", "page"),
    [
        ("E-204", 6),
        ("e240", 7),
        ("--no-pack", 7),
        ('open the "blue valve"', 9),
        ('open the "red valve"', 8),
        ("装修费用是多少", 10),
        ("研究开发", 11),
        ("What is on page 3?", 3),
    ],
)
def test_letter_for_letter(shelf, query, page):
    assert best(shelf, query, docs=("tools.pdf",)).page == page


def test_the_page_that_holds_every_word_beats_the_text_after_it(shelf):
    assert best(shelf, "valves").page == 8


@pytest.mark.parametrize(("model", "doc"), [("X200", "a.pdf"), ("X300", "b.pdf")])
def test_naming_a_model_tells_twin_manuals_apart(shelf, model, doc):
    hit = best(shelf, f"Which fuse does the {model} take?")
    assert (hit.doc, hit.page) == (doc, 3)


def test_what_the_library_lacks_is_weak(shelf):
    assert shelf.search("How do I bake pancakes with blueberries?").weak
    assert not shelf.search("E-204").weak
    missing = shelf.search("E-999")
    assert missing.weak and "E-999" in missing.notices[0]


def test_a_document_without_vectors_answers_to_keywords(shelf):
    volumes = [replace(v, index=None) if v.name == "tools.pdf" else v for v in shelf.volumes()]
    result = Searcher(shelf.shelf).search("jammed blade", volumes, shelf.encoder(), SearchOptions())
    assert (result.hits[0].doc, result.hits[0].page) == ("tools.pdf", 6)
    assert result.hits[0].highlights and "keywords only" in result.notices[0]


def test_plain_is_floating_point_maxsim_and_nothing_else(shelf):
    (volume,) = shelf.volumes(["tools.pdf"])
    query = shelf.encoder().encode_query("battery on page 3").vectors
    scores = {page.page: maxsim(query, page.vectors) for page in shelf.shelf.vectors(volume)}
    options = SearchOptions(docs=("tools.pdf",), k=5, plain=True)
    found = {hit.page: hit.score for hit in shelf.search("battery on page 3", options).hits}
    expected = sorted(scores, key=scores.get, reverse=True)[:5]
    assert list(found) == expected
    assert list(found.values()) == pytest.approx([scores[p] / len(query) for p in expected], 1e-3)


@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda whole: whole[:1000], lambda whole: b"?" * 9 + whole[9:]]
)
@pytest.mark.parametrize("copied", [0, 1 << 30], ids=["mapped", "copied"])
def test_a_cache_file_gives_the_same_result_whole_or_damaged(shelf, damage, copied, monkeypatch):
    volumes = shelf.volumes(["tools.pdf"])
    expected = shelf.search("battery", SearchOptions(docs=("tools.pdf",)))
    monkeypatch.setattr(cache, "COPIED_BYTES", copied)

    def search():
        return Searcher(shelf.shelf).search("battery", volumes, shelf.encoder(), SearchOptions())

    assert search() == expected
    (path,) = shelf.shelf.cache_folder(volumes[0]).iterdir()
    whole = path.read_bytes()
    path.write_bytes(damage(whole))
    assert search() == expected
    assert path.read_bytes() == whole


@pytest.mark.parametrize("context", [True, False])
def test_the_rough_pass_of_a_large_library_leads_to_the_same_hit(shelf, monkeypatch, context):
    questions = ["fuse of the X300", "voltage of the tool that cuts granite", "E-204", "last page"]
    monkeypatch.setattr(ranking, "CANDIDATES", 1)
    options = SearchOptions(k=1, context=context)
    exhaustive = [shelf.search(question, options) for question in questions]
    monkeypatch.setattr(survey, "EXHAUSTIVE_PAGES", 0)
    monkeypatch.setattr(survey, "SHORTLIST", 3)
    assert [shelf.search(question, options) for question in questions] == exhaustive


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.text(min_size=1, max_size=40).filter(str.strip), st.booleans())
def test_any_question_gives_ordered_hits_in_valid_json(shelf, query, context):
    result = shelf.search(query, SearchOptions(k=4, context=context))
    scores = [hit.score for hit in result.hits]
    assert scores == sorted(scores, reverse=True) and len(scores) == 4
    assert all(0 <= score <= 1 for score in scores)
    heatmap = shelf.heatmap(query, "tools.pdf", 2)
    json.dumps([asdict(result), asdict(heatmap), shelf.relevance(query, "a.pdf")], allow_nan=False)
