"""Do cmdr and colpali-engine make the same vectors from the same weights?

    python -m benchmarks.parity [--work FOLDER]

colpali-engine, in an environment of its own, makes a tiny random model of each family with a LoRA
adapter, saves both its own way, and encodes pages and questions. cmdr loads what it saved.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
from PIL import Image
from platformdirs import user_cache_path

from benchmarks.environments import SCRIPTS, python_of
from benchmarks.tiny_models import QUERY_FORMS, TINY_MODELS
from core.encoders.families import FAMILIES
from core.encoders.loading import load_backbone
from core.encoders.recipe import resolve_recipe

SIZES = [(300, 420), (420, 300), (480, 120), (200, 200)]
QUESTIONS = ["Which seal?", "How often is the pump's bearing greased, at 80 °C?"]
# Float32 sums in another order.
TOLERANCE = 1e-4


def write_plan(work: Path, pages: list[Image.Image]) -> None:
    (work / "questions.json").write_text(json.dumps(QUESTIONS), encoding="utf-8")
    for number, page in enumerate(pages):
        page.save(work / f"{number}.png")
    for family, build in TINY_MODELS.items():
        model, processor = build()
        for part in (model.vlm.config, processor.image_processor, processor.tokenizer):
            part.save_pretrained(work / family / "parts")
        tiled = {"image_seq_len": processor.image_seq_len} if family == "modernvbert" else {}
        plan = {"query": QUERY_FORMS[family], "processor": tiled}
        (work / family / "plan.json").write_text(json.dumps(plan), encoding="utf-8")


@torch.inference_mode()
def differences(checkpoint: Path, pages: list[Image.Image]) -> tuple[float, float]:
    """The largest difference in any number of a page's vectors, and of a question's."""
    exact = torch.device("cpu"), torch.float32
    with patch("core.encoders.torch_models.best_placement", return_value=exact):
        backbone = load_backbone(resolve_recipe(str(checkpoint)))
    seen = backbone.see([backbone.prepare(page) for page in pages])
    ours = backbone.embed_windows([[page] for page in seen]) + backbone.embed_queries(QUESTIONS)
    with np.load(checkpoint.parent / "vectors.npz") as theirs:
        gaps = [np.abs(a.numpy() - b).max() for a, b in zip(ours, theirs.values(), strict=True)]
    return max(gaps[: len(pages)]), max(gaps[len(pages) :])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    kept = user_cache_path("cmdr-benchmarks", False)
    parser.add_argument("--work", type=Path, default=kept, help="where the environment is kept")
    python = python_of("run_colpali", parser.parse_args().work.resolve())
    random = np.random.default_rng(0)
    pages = [Image.fromarray(random.integers(0, 256, (h, w, 3), "u1")) for w, h in SIZES]
    worst = 0.0
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        write_plan(work, pages)
        subprocess.run([python, SCRIPTS / "run_colpali_models.py", work], check=True)
        for kind, family in FAMILIES.items():
            for form in ("merged", "adapter"):
                page, question = differences(work / kind / form, pages)
                print(f"{family.name:15} {form:8} pages {page:.0e}, questions {question:.0e}")
                worst = max(worst, page, question)
    sys.exit(None if worst < TOLERANCE else f"They differ by more than {TOLERANCE}.")


if __name__ == "__main__":
    main()
