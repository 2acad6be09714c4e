"""One training step of ColQwen2-2B with random weights, at the paper's batch of 192.

    python -m benchmarks.gpu_training [--memory GIB] [--micro-batch N]

It needs what `gpu_indexing` does, and peft. Without a GPU it runs a toy model on a small batch.
"""

import argparse
import tempfile
import time
from pathlib import Path

import torch
from accelerate import PartialState

from benchmarks.gpu_indexing import noisy_pages
from benchmarks.gpu_models import FULL, TINY, random_colqwen
from core.encoders.colqwen import ColQwen
from core.encoders.hardware import GIB
from core.encoders.windows import chunk
from core.training.batches import make_batch
from core.training.examples import Document, Example
from core.training.gradients import accumulate
from core.training.lora import add_lora
from core.training.plan import Plan
from core.training.visual_trainee import VisualTrainee

PAGES = 8
# The tokenizer reads bytes, so this is as many tokens as a real question.
QUESTION = "How tight is the nut?"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memory", type=float, default=22, help="the cap on GPU memory, in GiB")
    parser.add_argument("--micro-batch", type=int, default=VisualTrainee.micro_batch)
    arguments = parser.parse_args()
    if cuda := torch.cuda.is_available():
        total = torch.cuda.get_device_properties(0).total_memory
        torch.cuda.set_per_process_memory_fraction(min(1, arguments.memory * GIB / total))
        backbone, plan = ColQwen(*random_colqwen(FULL, "cuda", torch.bfloat16)), Plan()
    else:
        backbone, plan = ColQwen(*random_colqwen(TINY, "cpu", torch.float32)), Plan(batch=4)
    source = noisy_pages(PAGES, backbone.max_pixels)
    with tempfile.TemporaryDirectory() as features:
        trainee = VisualTrainee(backbone, "random", None, Path(features))
        add_lora(trainee, plan)
        optimiser = torch.optim.AdamW(w for w in trainee.model.parameters() if w.requires_grad)
        windows = list(chunk(trainee.units(source, 4), 4, 2))
        # The dearest case: no two questions share a document, and so none shares a window.
        documents = [Document(str(number), source, windows) for number in range(plan.batch)]
        batch = make_batch([Example(QUESTION, each, 6, (7,)) for each in documents], plan, 0)
        print(f"{backbone.describe()}; {plan.batch} questions, {len(batch.windows)} windows")
        for name in ("first epoch", "vision cached"):
            start = time.perf_counter()
            optimiser.zero_grad()
            accumulate(trainee, batch, plan, arguments.micro_batch, PartialState(cpu=not cuda))
            optimiser.step()
            memory = "not measured"
            if cuda:
                torch.cuda.synchronize()
                memory = f"{torch.cuda.max_memory_reserved() / GIB:.1f} GiB"
            print(f"{name:14} {time.perf_counter() - start:6.1f} s a step, GPU memory {memory}")


if __name__ == "__main__":
    main()
