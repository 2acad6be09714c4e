import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from core.retrieval.results import SearchOptions
from core.sample import EXAMPLES, SAMPLE_NAME
from tests.server.serving import serving

pytestmark = pytest.mark.usefixtures("sample_copy")
FIRST, SECOND = EXAMPLES[:2]


def test_json_has_the_promised_keys(cmdr):
    hits = cmdr("search", FIRST.question, "-k", 3, "--doc", SAMPLE_NAME, "--json").json()["hits"]
    assert len(hits) == 3
    assert {"doc", "page", "label", "score", "snippet"} <= hits[0].keys()
    assert {"box", "weight"} <= hits[0]["highlights"][0].keys()
    assert {"page", "reason", "words"} <= hits[0]["context"][0].keys()


@pytest.mark.parametrize(
    ("flags", "options"),
    [(["--no-context"], {"context": False}), (["--preset", "paper"], {"plain": True})],
)
def test_flags_reach_the_search(cmdr, sample_copy, flags, options):
    hits = cmdr("search", FIRST.question, "--json", *flags).json()["hits"]
    expected = sample_copy.search(FIRST.question, SearchOptions(**options)).hits
    assert [hit["score"] for hit in hits] == [hit.score for hit in expected]
    assert expected != sample_copy.search(FIRST.question).hits


def test_a_person_is_shown_the_page_and_what_lent_to_it(cmdr):
    shown = cmdr("search", FIRST.question, "-k", 1).out
    assert shown.startswith(f" 1. {SAMPLE_NAME}, page {FIRST.page}")
    assert f"+ page {FIRST.context_page}" in shown


def test_grouping_and_collections(cmdr, make_pdf):
    cmdr("add", make_pdf("nuts.pdf", "Torque the gland nut.", "Nuts rust."), "--collection", "shop")
    grouped = cmdr("search", "gland nut torque", "--group", "-k", 8).out
    assert (grouped.count("nuts.pdf"), grouped.count(SAMPLE_NAME)) == (1, 1)
    hits = cmdr("search", "gland nut", "--collection", "shop", "--json").json()["hits"]
    assert {hit["doc"] for hit in hits} == {"nuts.pdf"}
    cmdr("collect", "nuts.pdf")
    assert 'No collection is named "shop"' in cmdr("search", "nut", "--collection", "shop").err


def test_pictures_are_saved_inside_the_folder_under_names_of_their_own(cmdr, sample_copy, tmp_path):
    sample_copy.rename(SAMPLE_NAME, "../up: " + "長" * 200)
    folder, pictures = tmp_path / "new" / "pictures", set()
    for ending in ("nut?", "bolt?"):
        question = f"../What is the tightening torque that is needed for the {ending}"
        hits = cmdr("search", question, "-k", 2, "--save", folder, "--json").json()["hits"]
        pictures |= {Path(hit["picture"]) for hit in hits}
    assert pictures == set(folder.iterdir()) and len(pictures) == 4
    with Image.open(hits[0]["picture"]) as picture:
        x0, y0, x1, y1 = np.multiply(hits[0]["highlights"][0]["box"], picture.size * 2)
        red, _, blue = np.mean(picture.crop((x0, y0, x1, y1)), axis=(0, 1))
    assert red - blue > 50
    assert "Cannot save" in cmdr("search", "nut", "-k", 1, "--save", hits[0]["picture"]).err


def test_a_question_may_look_like_an_option(cmdr):
    assert cmdr("search", "--no-pack", "--json").json()["query"] == "--no-pack"


@pytest.mark.parametrize(
    "arguments",
    [[], [""], ["x" * 2001], ["x", "--batch", "y"]],
    ids=["none", "empty", "long", "both"],
)
def test_a_refusal_leaves_standard_output_empty(cmdr, arguments):
    done = cmdr("search", *arguments, "--json")
    assert (done.status, done.out, done.err.count("\n")) == (1, "", 1)


def test_a_batch_as_notepad_saves_it(cmdr, tmp_path):
    lines = [{"query": FIRST.question}, {"query": f"{SECOND.question}\u2028", "doc": SAMPLE_NAME}]
    text = "\r\n\r\n".join(json.dumps(line, ensure_ascii=False) for line in lines)
    (tmp_path / "q.jsonl").write_bytes(text.encode("utf-8-sig"))
    done = cmdr("search", "--batch", tmp_path / "q.jsonl", "--json")
    pages = [json.loads(line)["hits"][0]["page"] for line in done.out.splitlines()]
    assert (done.status, pages) == (0, [FIRST.page, SECOND.page])
    (tmp_path / "q.jsonl").write_bytes(text.encode("utf-16"))
    assert "not UTF-8" in cmdr("search", "--batch", tmp_path / "q.jsonl", "--json").err


def test_bad_lines_of_a_batch_are_named_and_keep_their_places(cmdr, tmp_path):
    lines = ["[", '{"query": 3}', '{"query": "x", "doc": "absent"}', '{"query": "torque"}']
    (tmp_path / "q.jsonl").write_text("\n".join(lines))
    done = cmdr("search", "--batch", tmp_path / "q.jsonl", "--json")
    assert done.status == 1
    assert ["error" in json.loads(line) for line in done.out.splitlines()] == [True] * 3 + [False]
    assert all(f"line {n}:" in line for n, line in enumerate(done.err.splitlines(), 1))


def test_escapes_and_markup_stay_text(cmdr, sample_copy):
    name = "\x1b]0;title\x07[red]a[/b]\x9b2J\n\u202e.pdf"
    sample_copy.rename(SAMPLE_NAME, name)
    assert cmdr("list", "--json").json()[0]["doc"] == name
    for command in (["list"], ["search", "torque"], ["remove", name + "x"], ["remove", name]):
        done = cmdr(*command)
        assert "[red]a[/b]" in done.out + done.err
        assert set("\x1b\x07\x9b\u202e").isdisjoint(done.out + done.err)


def test_a_running_server_is_asked_and_sees_what_is_added(cmdr, sample_copy, make_pdf, monkeypatch):
    alone = cmdr("search", FIRST.question, "--json").json()
    with serving(sample_copy.settings.folder):
        with monkeypatch.context() as patch:
            patch.delattr("core.library.Library")
            assert cmdr("search", FIRST.question, "--json").json() == alone
        assert cmdr("add", make_pdf("bread.pdf", "Knead the sourdough.")).status == 0
        assert cmdr("search", "sourdough", "--json").json()["hits"][0]["doc"] == "bread.pdf"
        cmdr("remove", "bread.pdf")
        assert "no document named" in cmdr("search", "sourdough", "--doc", "bread.pdf").err
