"""The published checkpoints, wherever they download: about 20 GB, and minutes each on a CPU."""

import pytest
from PIL import Image, ImageDraw

from benchmarks.gpu_models import Pictures
from core.encoders.document import encode_document
from core.encoders.families import FAMILIES
from core.encoders.loading import load_encoder
from core.encoders.recipe import resolve_recipe
from core.errors import UnavailableError

PAGES = {
    "How often are the pump's bearings greased?": "Pump maintenance\n\n"
    "Grease the bearings\nevery 500 hours.",
    "What was the company's revenue last year?": "Annual report\n\n"
    "Revenue rose to\n42 million dollars.",
    "How long does the apple cake bake?": "Apple cake recipe\n\nBake in the oven\nfor 45 minutes.",
}


def printed(text, size):
    page = Image.new("RGB", size, "white")
    ImageDraw.Draw(page).multiline_text((60, 80), text, "black", font_size=48)
    return page


@pytest.mark.checkpoints
@pytest.mark.timeout(3600)
@pytest.mark.parametrize("family", FAMILIES.values(), ids=lambda family: family.name)
def test_each_question_finds_its_page(family, graph_cache):
    try:
        recipe = resolve_recipe(family.checkpoint, window=1, pool=1)
    except UnavailableError as error:
        pytest.skip(str(error))
    encoder = load_encoder(recipe)
    source = Pictures(list(map(printed, PAGES.values(), [(680, 880), (880, 680), (680, 880)])))
    pages = list(encode_document(encoder, recipe, source))
    for right, question in enumerate(PAGES):
        query = encoder.encode_query(question).vectors
        scores = [(query @ page.vectors.T).max(axis=1).sum() for page in pages]
        assert scores.index(max(scores)) == right
