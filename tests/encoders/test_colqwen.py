"""On a tiny random model of the real architecture."""

import copy
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from peft import LoraConfig, get_peft_model
from PIL import Image

from benchmarks.gpu_models import TINY, Pictures, plain_windows, random_colqwen
from core.encoders.colqwen import ColQwen
from core.encoders.document import encode_document
from core.encoders.loading import load_encoder
from core.encoders.recipe import Recipe, resolve_recipe
from core.encoders.visual import VisualEncoder
from core.errors import CmdrError

PORTRAIT, LANDSCAPE = (112, 168), (168, 84)


def noise(size, seed):
    return Image.fromarray(np.random.default_rng(seed).integers(0, 256, (*size[::-1], 3), "u1"))


SIZES = [PORTRAIT, PORTRAIT, LANDSCAPE, PORTRAIT, (300, 420), PORTRAIT, PORTRAIT]
PAGES = [noise(size, seed) for seed, size in enumerate(SIZES)]


@pytest.fixture(scope="module")
def parts():
    model, processor = random_colqwen(TINY, "cpu", torch.float32)
    # As initialised, attention is almost even and biases are zero, which would hide mistakes.
    for weight in model.parameters():
        weight.data += 0.1 * torch.randn_like(weight)
    return model, processor


@pytest.fixture
def encoder(parts):
    return VisualEncoder(ColQwen(*parts))


@pytest.fixture
def saved(parts, tmp_path, graph_cache):
    for part in parts:
        part.save_pretrained(tmp_path / "colqwen")
    return str(tmp_path / "colqwen")


def encode(encoder, pages=PAGES, window=4, stride=2, first_page=1):
    recipe = Recipe("visual", "tiny", "", None, window, stride, pool=1)
    return list(encode_document(encoder, recipe, Pictures(pages), first_page))


def assert_same(pages, expected, tolerance=1e-3):
    for page, vectors in zip(pages, expected, strict=True):
        np.testing.assert_allclose(page.vectors, getattr(vectors, "vectors", vectors), 0, tolerance)


def joint_reference(parts):
    first, second, last = plain_windows(*parts, [PAGES[:4], PAGES[2:6], PAGES[4:]])
    return first + second[2:] + last[2:]


def test_windows_equal_a_plain_joint_forward_pass(encoder, parts):
    pages = encode(encoder)
    assert_same(pages, joint_reference(parts))
    assert [page.window for page in pages] == [(1, 4)] * 4 + [(3, 6)] * 2 + [(5, 7)]
    assert all((page.offsets == -1).all() for page in pages)


def test_a_window_of_one_equals_the_isolated_page(encoder, parts):
    model, processor = parts
    for page, image in zip(encode(encoder, window=1, stride=1), PAGES, strict=True):
        inputs = processor(images=[image])
        is_patch = inputs["input_ids"] == model.config.vlm_config.image_token_id
        grid = inputs["image_grid_thw"]
        positions, _ = model.vlm.get_rope_index(inputs["input_ids"], is_patch.int(), grid)
        with torch.no_grad():
            assert_same([page], [model(**inputs, position_ids=positions).embeddings[is_patch]])
            with_flat_positions = model(**inputs).embeddings[is_patch].numpy()
        assert np.abs(page.vectors - with_flat_positions).max() > 0.02


@pytest.mark.parametrize(
    ("changed", "affected"),
    [(1, {1, 2, 3, 4}), (2, {2, 3, 4}), (4, {4, 5, 6}), (6, {6, 7}), (7, {7})],
)
def test_a_page_depends_on_its_windows_earlier_pages_alone(encoder, changed, affected):
    other = [*PAGES[: changed - 1], noise(SIZES[changed - 1], 99), *PAGES[changed:]]
    moved = {
        before.page
        for before, after in zip(encode(encoder), encode(encoder, other), strict=True)
        if np.abs(before.vectors - after.vectors).max() > 1e-3
    }
    assert moved == affected


@pytest.mark.parametrize(("window", "stride"), [(4, 2), (3, 1), (2, 2), (9, 4)])
def test_batch_size_and_resuming_change_nothing(encoder, parts, window, stride):
    expected = encode(encoder, PAGES, window, stride)
    for batch_pages, first in [(1, 1), (8, 1), (8, 4), (1, 7), (8, 8)]:
        batched = VisualEncoder(ColQwen(*parts), batch_pages)
        assert_same(encode(batched, PAGES, window, stride, first), expected[first - 1 :])


def test_the_vision_tower_sees_each_page_once(parts, monkeypatch):
    backbone, seen = ColQwen(*parts), []
    see = backbone.see
    monkeypatch.setattr(backbone, "see", lambda pages: seen.extend(pages) or see(pages))
    encode(VisualEncoder(backbone, batch_pages=4))
    assert len(seen) == len(PAGES)


@pytest.mark.parametrize("size", [PORTRAIT, LANDSCAPE, (300, 420)])
def test_each_patchs_box_is_where_its_pixels_are(parts, size):
    # With attention silenced, a vector can depend only on the pixels of its own patch.
    model = copy.deepcopy(parts[0])
    for name, weight in model.named_parameters():
        if "attn.proj" in name or "o_proj" in name:
            weight.data.zero_()
    encoder, white = VisualEncoder(ColQwen(model, parts[1])), Image.new("RGB", size, "white")
    (blank,) = encode(encoder, [white])
    assert blank.boxes.min() == 0 and blank.boxes.max() == 1
    marked = [white.copy() for _ in blank.boxes]
    for image, box in zip(marked, blank.boxes * (size * 2), strict=True):
        image.paste("black", tuple((box + np.array([8, 8, -8, -8])).astype(int)))
    for patch, page in enumerate(encode(encoder, marked, window=1, stride=1)):
        moved = np.abs(page.vectors - blank.vectors).max(axis=1) > 1e-3
        assert np.flatnonzero(moved).tolist() == [patch]


@pytest.mark.parametrize("image", [noise((3000, 4), 0), noise((1, 1), 0), PAGES[0].convert("L")])
def test_odd_images_are_encoded(encoder, image):
    (page,) = encode(encoder, [image])
    assert len(page.vectors) == len(page.boxes) > 0 and np.isfinite(page.vectors).all()


def test_a_question_is_framed_as_in_training(encoder, parts):
    model, processor = parts
    inputs = processor.tokenizer("Query: a seal?" + "<|endoftext|>" * 10, return_tensors="pt")
    query = encoder.encode_query("a seal?")
    with torch.no_grad():
        assert_same([query], model(**inputs).embeddings, 1e-5)
    assert "".join("a seal?"[start:end] for start, end in query.spans) == "aseal?"


def test_a_special_tokens_name_in_a_question_is_only_text(encoder):
    assert len(encoder.encode_query("<|image_pad|>").vectors) == len("Query: <|image_pad|>") + 10


def test_gradients_reach_the_language_model_through_a_window(parts):
    backbone = ColQwen(copy.deepcopy(parts[0]), parts[1])
    with torch.no_grad():
        features = backbone.see([backbone.prepare(page) for page in PAGES[:2]])
    backbone.embed_windows([features])[0][-1, 0].backward()
    assert backbone.model.vlm.language_model.layers[0].self_attn.k_proj.weight.grad.any()


@pytest.mark.parametrize("room", [1, 0])
def test_out_of_memory_shrinks_the_batch_and_never_the_window(parts, monkeypatch, room):
    backbone = ColQwen(*parts)
    embed = backbone.embed_windows

    def cramped(windows):
        if len(windows) > room:
            raise torch.OutOfMemoryError
        return embed(windows)

    monkeypatch.setattr(backbone, "embed_windows", cramped)
    if room:
        assert_same(encode(VisualEncoder(backbone)), joint_reference(parts))
    else:
        with pytest.raises(CmdrError, match="out of memory"):
            encode(VisualEncoder(backbone))


def test_a_saved_checkpoint_loads_with_its_adapter(parts, saved, tmp_path):
    targets = ["q_proj", "down_proj", "embedding_proj_layer"]
    config = LoraConfig(r=4, lora_alpha=4, target_modules=targets, init_lora_weights=False)
    adapted = get_peft_model(copy.deepcopy(parts[0]), config)
    adapted.save_pretrained(tmp_path / "lora")
    recipe = resolve_recipe(saved, adapter=str(tmp_path / "lora"))
    assert (recipe.encoder, recipe.window, recipe.stride, recipe.pool) == ("visual", 4, 2, 3)
    expected = joint_reference((adapted.merge_and_unload(), parts[1]))
    assert_same(encode(load_encoder(recipe)), expected, tolerance=0.03)
    assert (expected[0] - joint_reference(parts)[0]).abs().max() > 0.06


@pytest.mark.gpu
def test_on_a_gpu_with_questions_arriving_meanwhile(cuda, parts, saved, encoder):
    on_gpu = load_encoder(resolve_recipe(saved))
    assert torch.cuda.get_device_name() in on_gpu.describe()
    with ThreadPoolExecutor(2) as threads:
        questions = threads.map(on_gpu.encode_query, ["which seal"] * 20)
        assert_same(encode(on_gpu), joint_reference(parts), tolerance=0.03)
    assert_same(questions, [encoder.encode_query("which seal")] * 20, tolerance=0.03)
