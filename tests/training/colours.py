"""A visual task that needs context: coloured pages, each followed by a page like all the others.

A question names a colour, and its answer is the plain page after that colour.
"""

import random

import torch
from PIL import Image

from benchmarks.gpu_models import TINY, Pictures, random_colqwen
from core.encoders.colqwen import ColQwen
from core.encoders.recipe import Recipe
from core.encoders.windows import chunk
from core.evaluation.questions import Question
from core.training.examples import Document
from core.training.pinning import pin
from core.training.visual_trainee import VisualTrainee

COLOURS = ["red", "lime", "blue", "black"]


def recipe(window):
    return Recipe("visual", "tiny", "0", None, window, max(1, window // 2), pool=1)


def manual(seed):
    order = random.Random(seed).sample(COLOURS, len(COLOURS))
    pages = [Image.new("RGB", (56, 56), fill) for colour in order for fill in (colour, "white")]
    asked = [Question(colour, str(seed), (2 * place + 2,)) for place, colour in enumerate(order)]
    return Pictures(pages), asked


def learner(folder):
    backbone = ColQwen(*random_colqwen(TINY, "cpu", torch.float32))
    return backbone, VisualTrainee(backbone, "0", None, folder / "features")


def examples(trainee, window, seeds):
    found, made = [], recipe(window)
    for seed in seeds:
        source, asked = manual(seed)
        windows = list(chunk(trainee.units(source, window), made.window, made.stride))
        found += pin(asked, Document(str(seed), source, windows))
    return found
