import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from core.errors import CmdrError, NotFoundError
from core.retrieval.results import SearchOptions
from core.sample import EXAMPLES, SAMPLE_NAME
from core.settings import MAX_QUESTION_CHARS, Settings

QUESTION = EXAMPLES[0].question


def test_a_hit_leads_to_its_page_heatmap_and_picture(sample_library):
    hit = sample_library.search(QUESTION).hits[0]
    assert (hit.doc, hit.page) == (SAMPLE_NAME, EXAMPLES[0].page)
    assert hit.passages[0].text in sample_library.page(hit.doc, hit.page).text
    assert sample_library.heatmap(QUESTION, hit.doc, hit.page).patches
    assert len(sample_library.relevance(QUESTION, hit.doc)) == sample_library.documents()[0].pages
    assert sample_library.render(hit.doc, hit.page, 200).startswith(b"\xff\xd8")
    marks = {hit.page: [hit.highlights[0].box]}
    assert sample_library.highlighted_pdf(hit.doc, marks).startswith(b"%PDF")


@pytest.mark.parametrize(
    ("query", "options", "cause"),
    [
        (" \n", SearchOptions(), "empty"),
        ("a" * (MAX_QUESTION_CHARS + 1), SearchOptions(), "limit of 2,000"),
        ("torque", SearchOptions(k=0), "from 1 to"),
        ("torque", SearchOptions(docs=("absent.pdf",)), 'no document named "absent.pdf"'),
    ],
    ids=["empty", "long", "k", "unknown"],
)
def test_a_bad_search_is_refused_by_cause(sample_library, query, options, cause):
    with pytest.raises(CmdrError, match=cause):
        sample_library.search(query, options)


@pytest.mark.parametrize(
    "query", [("torque " * 400)[:MAX_QUESTION_CHARS], "torque \udcff\0"], ids=["longest", "bytes"]
)
def test_an_odd_question_is_answered(sample_library, query):
    assert sample_library.search(query).hits


@pytest.mark.parametrize("number", [0, -1, 10**30])
def test_a_page_that_is_not_there_is_not_found(sample_library, number):
    for read in (
        lambda: sample_library.page(SAMPLE_NAME, number),
        lambda: sample_library.render(SAMPLE_NAME, number, 100),
        lambda: sample_library.heatmap("torque", SAMPLE_NAME, number),
    ):
        with pytest.raises(NotFoundError, match="has no page"):
            read()


def test_a_library_with_nothing_to_search_says_why(library):
    with pytest.raises(CmdrError, match="library is empty"):
        library.search("torque")
    library.add_sample()
    with pytest.raises(CmdrError, match=r"not read yet.*cmdr retry"):
        library.search("torque")


def test_a_moved_library_gives_the_same_results(sample_copy, open_library, tmp_path):
    before = sample_copy.search(QUESTION)
    sample_copy.close()
    moved = shutil.move(sample_copy.settings.folder, tmp_path / "élsewhere #2 100%")
    shutil.rmtree(moved / "cache")
    library = open_library(moved)
    assert library.search(QUESTION) == before
    assert library.doctor() == []


def test_renaming_and_collections(sample_copy, make_pdf):
    sample_copy.add(make_pdf("taken.pdf", "x"))
    with pytest.raises(CmdrError, match="already named"):
        sample_copy.rename(SAMPLE_NAME, "taken.pdf")
    with pytest.raises(CmdrError, match="A name must"):
        sample_copy.rename(SAMPLE_NAME, " ")
    sample_copy.search(QUESTION)
    sample_copy.rename(SAMPLE_NAME, "Purifier")
    sample_copy.set_collections("Purifier", ["water", " plant", "water"])
    result = sample_copy.search(QUESTION)
    assert result.hits[0].doc == "Purifier"
    assert "Not searched, until read: taken.pdf." in result.notices
    assert sample_copy.document("Purifier").collections == ("plant", "water")


def test_searches_in_many_threads_go_on_while_documents_come_and_go(sample_copy, make_pdf):
    sample_copy.start()
    visitor = make_pdf("visitor.pdf", "Owls hunt at dusk.", "Knead the dough.")

    def churn():
        for _ in range(3):
            sample_copy.wait([sample_copy.add(visitor).doc])
            sample_copy.remove("visitor.pdf")

    def search():
        tops = set()
        while not tops or not changing.done():
            hit = sample_copy.search(QUESTION, SearchOptions(k=1)).hits[0]
            tops.add((hit.doc, hit.page))
            time.sleep(0.02)
        return tops

    with ThreadPoolExecutor(4) as pool:
        changing = pool.submit(churn)
        searches = [pool.submit(search) for _ in range(3)]
    changing.result()
    assert [each.result() for each in searches] == [{(SAMPLE_NAME, EXAMPLES[0].page)}] * 3


def test_a_started_library_says_what_it_searches_with(sample_copy):
    sample_copy.start()
    while sample_copy.state().loading:
        time.sleep(0.02)
    notices = " ".join(sample_copy.state().notices)
    assert "Only text" in notices
    assert "stock weights" in notices


def test_settings_come_from_overrides_then_the_environment(monkeypatch, tmp_path):
    for name, value in {"PORT": "81", "HOST": "::1", "PASSWORD": "hunter2"}.items():
        monkeypatch.setenv(f"CMDR_{name}", value)
    settings = Settings.load(port=0, host=None)
    assert (settings.folder, settings.port, settings.host) == (tmp_path / "library", 0, "::1")
    assert settings.password not in repr(settings)
    monkeypatch.setenv("CMDR_PORT", "http")
    with pytest.raises(CmdrError, match="CMDR_PORT"):
        Settings.load()
