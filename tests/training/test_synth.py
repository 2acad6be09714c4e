import json

import pytest

from core.answering.statements import content_terms
from core.evaluation.questions import read_questions
from core.sample import SAMPLE_NAME
from core.training.synthesis.written import read_reply


def test_structural_questions_need_their_context(cmdr, sample_copy, tmp_path):
    file, whole = tmp_path / "made.jsonl", tmp_path / "whole.jsonl"
    assert cmdr("synth", whole).status == 0
    rows = [json.loads(line) for line in whole.read_text().splitlines()]
    across = [row for row in rows if row["context_pages"]]
    assert 0 < len(across) < len(rows)
    for row in across:
        page, context = (
            sample_copy.page(SAMPLE_NAME, row[key][0]).text for key in ("pages", "context_pages")
        )
        assert row["evidence"] in " ".join(page.split())
        assert content_terms(row["query"]) & content_terms(context) - content_terms(page)
    assert "holds 1 question," in cmdr("synth", file, "--count", 1).out
    assert cmdr("synth", file).status == 0
    made = read_questions(file)
    assert len(set(made)) == len(made) > 1
    assert set(made) <= set(read_questions(whole))


def test_a_models_questions_are_dropped_where_they_need_no_context(
    cmdr, sample_copy, mock, tmp_path
):
    question = "What is the warranty?"
    pages = {
        n: sample_copy.page(SAMPLE_NAME, n).text
        for n in range(1, sample_copy.volumes()[0].pages + 1)
    }
    reply = {"missing": "warranty", "question": question, "evidence": "so", "category": "cr"}
    mock.pieces = ["```json\n", json.dumps(reply), "\n```"]
    file = tmp_path / "made.jsonl"
    done = cmdr("synth", file, "--endpoint", mock.url, "--endpoint-model", "writer")
    assert "Sending pages to writer" in done.err
    rows = [json.loads(line) for line in file.read_text().splitlines()]
    naming = {number for number, text in pages.items() if "warranti" in content_terms(text)}
    assert naming
    assert {row["pages"][0] for row in rows} == set(pages) - naming
    assert {row["context_pages"][0] for row in rows} <= naming
    assert {(row["category"], row["made_by"]) for row in rows} == {("CR", "writer")}


def test_a_model_that_writes_nothing_usable_is_given_up(
    cmdr, sample_copy, mock, tmp_path, monkeypatch
):
    monkeypatch.setattr("core.training.synthesis.written.PATIENCE", 3)
    done = cmdr("synth", tmp_path / "made.jsonl", "--endpoint", mock.url, "--endpoint-model", "m")
    assert "no usable question" in done.err
    assert len(mock.requests) == 3


@pytest.mark.parametrize(
    ("reply", "read"),
    [
        ('<think>{"question": "no"}</think> {"question": "a\n b", "n": 1}', {"question": "a b"}),
        ('{"question": "cut', {}),
        ("{}", {}),
    ],
)
def test_a_reply_is_read_from_among_other_words(reply, read):
    assert read_reply(reply) == read
