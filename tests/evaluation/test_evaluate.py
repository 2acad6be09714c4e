import io
import json
import tempfile
from dataclasses import astuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pymupdf
import pytest
from PIL import Image, ImageDraw

from core.encoders.recipe import resolve_recipe
from core.errors import CmdrError
from core.evaluation.bench import read_bench
from core.evaluation.methods import EVERY
from core.evaluation.pooled_shelf import PooledShelf
from core.evaluation.questions import Question
from core.retrieval.results import SearchOptions
from core.sample import EXAMPLES, SAMPLE_NAME

PAGES = (
    "The kettle holds two litres of water and boils in three minutes.",
    "Descale the element with vinegar once a month.",
    "The guarantee lasts for five years from the day of purchase.",
)


@pytest.fixture
def run(cmdr):
    """Runs `cmdr eval`, and gives its exit status, standard output and standard error."""
    return lambda *arguments: astuple(cmdr("eval", *arguments))


def write_questions(path, *rows):
    path.write_text("\n".join(["query,doc,pages", *rows]), encoding="utf-8")
    return path


def snapshot(library):
    folder = library.settings.folder
    files = {path: path.stat().st_mtime_ns for path in folder.glob("*/**/*") if path.is_file()}
    return library.documents(), library.recipe(), library.volumes(), files


def test_the_full_table_leaves_the_library_alone(sample_copy, run, tmp_path, monkeypatch):
    rows = (f"{each.question},{SAMPLE_NAME},{each.page}" for each in EXAMPLES)
    questions = write_questions(tmp_path / "q.csv", *rows)
    (scratch := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    before = snapshot(sample_copy)
    code, out, err = run(questions, "-m", "all", "--json", "--plot", tmp_path / "plot.png")
    assert code == 0, err
    assert snapshot(sample_copy) == before
    assert not list(scratch.glob("cmdr-*"))
    assert err.count("Indexing") == 2, "once for each window, whatever the pooling"
    assert Image.open(tmp_path / "plot.png").width > 500

    methods = {method["name"]: method for method in json.loads(out)["methods"]}
    assert tuple(methods) == EVERY
    assert all(method["scores"]["recall"]["all"]["mean"] >= 50 for method in methods.values())
    for name, options in [
        ("context", {}),
        ("no-context", {"context": False}),
        ("alone", {"plain": True}),
    ]:
        results = (sample_copy.search(e.question, SearchOptions(k=5, **options)) for e in EXAMPLES)
        assert methods[name]["rankings"] == [[hit.page for hit in r.hits] for r in results]
    best = methods["alone"]["rankings"][0][0]
    assert methods["padded"]["rankings"][0][:3] == [best, best + 1, best - 1]


def test_pooling_afterwards_is_like_indexing_with_that_factor(library, sample_library, tmp_path):
    library.reindex(resolve_recipe("text", pool=1))
    library.add_sample()
    library.wait()
    shelf = PooledShelf(library.shelf, sample_library.recipe().pool, tmp_path)
    later = shelf.vectors(*library.volumes())
    direct = sample_library.shelf.vectors(*sample_library.volumes())
    for ours, theirs in zip(later, direct, strict=True):
        assert ours.vectors.shape == theirs.vectors.shape
        cosines = (ours.vectors[ours.members] * theirs.vectors[theirs.members]).sum(axis=1)
        assert cosines.mean() > 0.995


def test_work_is_kept_and_follows_a_changed_file(run, make_pdf, tmp_path):
    manual = make_pdf("kettle.pdf", *PAGES)
    questions = write_questions(tmp_path / "q.csv", "How long is the warranty?,kettle.pdf,3")
    arguments = questions, "--docs", manual.parent, "--work", tmp_path / "work", "--preset", "paper"
    code, out, err = run(*arguments, "--encoder", "text", "-k", 1)
    assert (code, "Indexing 3 pages" in err) == (0, True)
    assert "nDCG@1  all (1)\npaper   100.0 [100, 100]" in out
    assert "Indexing" not in run(*arguments, "--encoder", "text")[2]
    make_pdf("kettle.pdf", *reversed(PAGES))
    assert "paper     0.0 [0, 0]" in run(*arguments, "--encoder", "text", "-k", 1)[1]
    assert not (tmp_path / "library").exists()


def test_the_same_page_of_another_document_is_no_hit(run, make_pdf, tmp_path):
    make_pdf("kettle.pdf", *PAGES)
    other = make_pdf("toaster.pdf", "Crumb tray.", "Browning dial.", "Cord storage.")
    rows = "guarantee,toaster.pdf,3", "guarantee,kettle.pdf,3"
    questions = write_questions(tmp_path / "q.csv", *rows)
    _, out, _ = run(questions, "--docs", other.parent, "-m", "bm25", "--all-docs", "--json")
    assert json.loads(out)["methods"][0]["rankings"] == [[0], [3]]


@pytest.mark.parametrize(
    ("row", "arguments", "cause"),
    [
        ("q,missing.pdf,1", (), 'Row 2 of q.csv: The library has no document named "missing.pdf"'),
        (f"q,{SAMPLE_NAME},99", ("--preset", "paper"), "Row 2 of q.csv names page 99"),
        ("q,a.pdf,1", ("-m", "pool-0"), "There is no method 'pool-0'"),
        ("q,a.pdf,1", ("--plot", "plot.txt"), "--plot needs a .png"),
    ],
)
def test_mistakes_are_named_before_any_indexing(sample_copy, run, tmp_path, row, arguments, cause):
    code, out, err = run(write_questions(tmp_path / "q.csv", row), *arguments)
    assert (code, out) == (1, "")
    assert err.startswith(cause)


def page_image(text):
    image = Image.new("RGB", (612, 200), "white")
    ImageDraw.Draw(image).text((40, 80), text, "black", font_size=30)
    image.save(png := io.BytesIO(), "PNG")
    return {"bytes": png.getvalue(), "path": None}


@pytest.fixture
def bench(tmp_path):
    """Two documents in CMDR-Bench's format, the second running over from one shard to the next."""
    texts = ["Zebra migration", "Harbour cranes", "Volcano safety", "Zebra crossings"]
    corpus = [
        {"pdf_name": f"../report {row // 2}.pdf", "corpus_id": row, "image": page_image(text)}
        for row, text in enumerate(texts)
    ]
    columns = "query", "reasoning_type", "page_indices", "pos_page_indices"
    queries = [
        ("zebra", "Text Completion", [0, 1], [0]),
        ("cranes", "Coreference Resolution", [0, 1], [1]),
        ("zebra", "Structured Understanding", [2, 3], [1]),
        ("volcano", "Multi-hop Reasoning", [2, 3], [1]),
    ]
    files = {
        "corpus/test-00000-of-00002.parquet": corpus[:3],
        "corpus/test-00001-of-00002.parquet": corpus[3:],
        "queries/test-00000-of-00001.parquet": [
            dict(zip(columns, q, strict=True)) for q in queries
        ],
    }
    for name, rows in files.items():
        (tmp_path / "bench" / name).parent.mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.Table.from_pylist(rows), tmp_path / "bench" / name)
    return tmp_path / "bench"


def test_bench_pages_count_from_one_within_their_document(bench, tmp_path):
    questions, documents = read_bench(bench, tmp_path / "work")
    assert questions[2] == Question("zebra", "---report-1-2-3.pdf", (2,), "SU")
    assert [question.category for question in questions] == ["TC", "CR", "SU", "MR"]
    with pymupdf.open(documents / questions[2].doc) as pdf:
        assert len(pdf) == 2
        drawn = pdf[1].get_pixmap().pil_image()
    assert np.array_equal(drawn, Image.open(io.BytesIO(page_image("Zebra crossings")["bytes"])))


def test_bench_is_searched_within_each_questions_document(bench, run):
    code, out, err = run(bench, "-m", "bm25", "--encoder", "text", "--json")
    assert code == 0, err
    (method,) = json.loads(out)["methods"]
    assert method["rankings"] == [[1], [2], [2], [1]]
    assert method["scores"]["nDCG"]["contextual"]["mean"] == 75


@pytest.mark.parametrize(
    ("lost", "cause"),
    [
        ("corpus/test-00001-of-00002", "Query 3 of bench names rows"),
        ("queries/*", "no Parquet file"),
    ],
)
def test_an_incomplete_bench_is_refused(bench, tmp_path, lost, cause):
    next(bench.glob(f"{lost}.parquet")).unlink()
    with pytest.raises(CmdrError, match=cause):
        read_bench(bench, tmp_path / "work")
