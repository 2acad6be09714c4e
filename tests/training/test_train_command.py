import os
import socket
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch

from core.evaluation.metrics import Estimate
from core.evaluation.questions import Question
from core.training.verdict import Contest, hold_out
from tests.evaluation.test_evaluate import bench  # noqa: F401

WORDS = {
    "a.pdf": "pump seal nut gland",
    "b.pdf": "valve stem disc seat",
    "c.pdf": "fan hub tip vane",
}


@pytest.fixture
def command(tiny_colbert, make_pdf, tmp_path):
    rows = ["query,doc,pages"]
    for name, words in WORDS.items():
        folder = make_pdf(name, *(f"about the {word}" for word in words.split())).parent
        rows += [f"{word},{name},{page}" for page, word in enumerate(words.split(), 1)]
    (tmp_path / "questions.csv").write_text("\n".join(rows))
    chosen = ["--docs", folder, "--encoder", tiny_colbert()[0], "--epochs", 2, "--rank", 4]
    return ["train", tmp_path / "questions.csv", *chosen]


def test_train_compares_and_reindex_applies_the_adapter(cmdr, command, library, tmp_path):
    out = tmp_path / "my adapter"
    guess = cmdr(*command, "--out", out, "--estimate")
    assert "8 questions in 2 steps: about" in guess.out
    assert not list(out.iterdir())
    done = cmdr(*command, "--out", out, "--hold-out", "c.pdf")
    assert done.status == 0, done.err
    assert "nDCG@5, 4 questions" in done.out
    assert "better" in done.out
    assert (out / "loss.png").read_bytes().startswith(b"\x89PNG")
    assert cmdr("reindex", "--adapter", out).status == 0
    recipe = library.recipe()
    assert (recipe.adapter, recipe.window, recipe.stride) == (str(out), 4, 2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--hold-out", "z.pdf"], 'No question is about "z.pdf"'),
        (["--context-weight", 2], "from 0 to 1"),
        (["--context-weight", 1, "--no-in-chunk", "--in-document", 0], "no negatives"),
        (["--stride", 9], "stride"),
        (["--docs", "."], "Row 2 of questions.csv"),
    ],
)
def test_mistakes_are_named_before_training(cmdr, command, tmp_path, arguments, cause):
    refused = cmdr(*command, "--out", tmp_path / "out", *arguments)
    assert refused.status == 1
    assert cause in refused.err


def test_a_model_is_never_written_over(cmdr, command, tmp_path):
    assert "holds a model already" in cmdr(*command, "--out", tmp_path / "bert").err


def test_two_processes_train_as_one_does(cmdr, command, tmp_path):
    command = [*command, "--no-compare", "--micro-batch", 1, "--learning-rate", 0.01]
    with socket.create_server(("127.0.0.1", 0)) as free:
        meeting = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free.getsockname()[1])}
    meeting |= {"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "CUDA_VISIBLE_DEVICES": ""}
    pair = [
        subprocess.Popen(
            [sys.executable, "-m", "app.cli", *map(str, command), "--out", tmp_path / "two"],
            env=os.environ | meeting | {"RANK": rank, "LOCAL_RANK": rank, "OMP_NUM_THREADS": "1"},
            stdout=subprocess.PIPE,
        )
        for rank in "01"
    ]
    assert cmdr(*command, "--out", tmp_path / "one").status == 0
    assert [bool(each.communicate()[0]) for each in pair] == [True, False]
    assert [each.returncode for each in pair] == [0, 0]
    one, two = (torch.load(tmp_path / name / "training-state.pt") for name in ("one", "two"))
    assert two["losses"] == pytest.approx(one["losses"], rel=0.05)
    ours, theirs = (
        torch.cat([w.flatten() for name, w in run["weights"].items() if "lora_B" in name])
        for run in (one, two)
    )
    assert torch.cosine_similarity(ours, theirs, dim=0) > 0.98


def test_a_set_in_the_papers_format_trains_a_visual_encoder(cmdr, bench, tmp_path):  # noqa: F811
    from benchmarks.tiny_models import tiny_colqwen2

    for part in tiny_colqwen2():
        part.save_pretrained(tmp_path / "colqwen")
    chosen = ["--encoder", tmp_path / "colqwen", "--epochs", 1, "--no-compare"]
    done = cmdr("train", bench, "--out", tmp_path / "out", *chosen)
    assert done.status == 0, done.err
    assert cmdr("reindex", "--adapter", tmp_path / "out").status == 0


def test_a_set_with_other_columns_says_which_are_missing(cmdr, tmp_path):
    (tmp_path / "set").mkdir()
    pq.write_table(pa.table({"image": [b""], "doc_id": [1]}), tmp_path / "set" / "corpus.parquet")
    refused = cmdr("train", tmp_path / "set", "--out", tmp_path / "out")
    assert "lacks pdf_name (it has image, doc_id)" in refused.err


def test_about_a_tenth_is_held_out_and_never_all():
    def asked(*counts):
        return [Question("?", str(doc), (1,)) for doc, n in enumerate(counts) for _ in range(n)]

    assert len(hold_out(asked(*[5] * 20), (), 0)) == 2
    assert hold_out(asked(50, 30), (), 0) == {"1"}
    assert hold_out(asked(50), (), 0) == set()


@pytest.mark.parametrize(
    ("low", "high", "winner"), [(1, 5, "adapter"), (-5, -1, "current"), (-1, 5, None)]
)
def test_a_winner_needs_more_than_chance(low, high, winner):
    assert Contest("context", 0, 0, Estimate((low + high) / 2, low, high)).winner == winner
