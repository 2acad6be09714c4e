"""Every family, on a tiny random model of the real architecture, beside transformers' own pass."""

import copy
import json
import re
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pkgutil import resolve_name

import numpy as np
import pytest
import torch
from peft import LoraConfig, get_peft_model
from PIL import Image
from safetensors.torch import load_file, save_file

from benchmarks.gpu_models import Pictures, plain_windows
from benchmarks.tiny_models import QUERY_FORMS, TINY_MODELS, roughen
from core.encoders.document import encode_document
from core.encoders.families import FAMILIES
from core.encoders.loading import load_backbone, load_encoder
from core.encoders.recipe import Recipe, resolve_recipe
from core.encoders.visual import VisualEncoder
from core.errors import CmdrError

PORTRAIT, LANDSCAPE = (112, 168), (168, 84)
TARGETS = r".*(language|text)_model.*\.(q_proj|down_proj|Wqkv|Wo)|embedding_proj_layer"
# transformers' names of today, and colpali-engine's as its checkpoints on the hub have them.
QWEN_NAMES = {r"vlm\.language_model": "model", r"vlm\.visual": "visual"}
HUB_NAMES = {
    "qwen2_vl": QWEN_NAMES,
    "qwen2_5_vl": QWEN_NAMES,
    "paligemma": {
        r"vlm\.language_model": "model.language_model.model",
        r"vlm\.vision_tower(\.vision_model)?": "model.vision_tower.vision_model",
        r"vlm\.": "model.",
    },
    "modernvbert": {r"vlm(\.vision_model)+": "model.vision_model.vision_model", r"vlm\.": "model."},
}

every_family = pytest.mark.parametrize("kind", FAMILIES)


def noise(size, seed):
    return Image.fromarray(np.random.default_rng(seed).integers(0, 256, (*size[::-1], 3), "u1"))


SIZES = [PORTRAIT, PORTRAIT, LANDSCAPE, PORTRAIT, (300, 420), PORTRAIT, PORTRAIT]
PAGES = [noise(size, seed) for seed, size in enumerate(SIZES)]


@pytest.fixture
def kind():
    return "qwen2_vl"


@pytest.fixture
def exact(monkeypatch, graph_cache):
    placement = torch.device("cpu"), torch.float32
    monkeypatch.setattr("core.encoders.torch_models.best_placement", lambda **_: placement)


@cache
def parts(kind):
    model, processor = TINY_MODELS[kind]()
    roughen(model)
    return model, processor


def backbone_of(kind):
    model, processor = parts(kind)
    return resolve_name(FAMILIES[kind].backbone)(copy.deepcopy(model), processor)


@pytest.fixture
def encoder(kind):
    return VisualEncoder(backbone_of(kind), batch_pages=8)


@pytest.fixture
def saved(kind, tmp_path):
    for part in parts(kind):
        part.save_pretrained(tmp_path / "model")
    return str(tmp_path / "model")


def encode(encoder, pages=PAGES, window=4, stride=2, first_page=1):
    recipe = Recipe("visual", "tiny", "", None, window, stride, pool=1)
    return list(encode_document(encoder, recipe, Pictures(pages), first_page))


def assert_same(pages, expected, tolerance=1e-3):
    for page, vectors in zip(pages, expected, strict=True):
        np.testing.assert_allclose(page.vectors, getattr(vectors, "vectors", vectors), 0, tolerance)


@torch.no_grad()
def plain_window(kind, model, images):
    processor = parts(kind)[1]
    if kind.startswith("qwen"):
        return plain_windows(model, processor, [images])[0]
    if kind == "paligemma":
        inputs = processor(images=images)
        patches = inputs["input_ids"][:, : processor.image_seq_length]
        ids = torch.cat([patches.flatten(), inputs["input_ids"][0, patches.shape[1] :]])[None]
        inputs = {"input_ids": ids, "pixel_values": inputs["pixel_values"]}
        inputs["token_type_ids"] = torch.zeros_like(ids)
    else:
        prompt = processor.visual_prompt_prefix.replace("<image>", "<image>" * len(images))
        inputs = processor(images=[images], text=prompt)
    alone = processor.process_images(images)["input_ids"] == processor.image_token_id
    vectors = model(**inputs).embeddings[inputs["input_ids"] == processor.image_token_id]
    return list(vectors.split(alone.sum(dim=1).tolist()))


def joint_reference(kind, model=None):
    windows = PAGES[:4], PAGES[2:6], PAGES[4:]
    first, second, last = (plain_window(kind, model or parts(kind)[0], w) for w in windows)
    return first + second[2:] + last[2:]


@every_family
def test_windows_equal_a_plain_joint_forward_pass(kind, encoder):
    pages = encode(encoder)
    assert_same(pages, joint_reference(kind))
    assert [page.window for page in pages] == [(1, 4)] * 4 + [(3, 6)] * 2 + [(5, 7)]
    assert all((page.offsets == -1).all() for page in pages)


def test_colqwen_has_the_positions_of_training_and_not_transformers_default(kind, encoder):
    model, processor = parts(kind)
    (page,), inputs = encode(encoder, PAGES[:1]), processor(images=PAGES[:1])
    is_patch = inputs["input_ids"] == processor.image_token_id
    positions, _ = model.vlm.get_rope_index(
        inputs["input_ids"], is_patch.int(), inputs["image_grid_thw"]
    )
    with torch.no_grad():
        assert_same([page], [model(**inputs, position_ids=positions).embeddings[is_patch]])
        with_flat_positions = model(**inputs).embeddings[is_patch].numpy()
    assert np.abs(page.vectors - with_flat_positions).max() > 0.02


@every_family
def test_a_page_sees_what_its_models_mask_lets_it(kind, encoder):
    before = encode(encoder)
    causal = {2: {2, 3, 4}, 4: {4, 5, 6}, 7: {7}}
    both_ways = {2: {1, 2, 3, 4}, 6: {5, 6, 7}, 7: {7}}
    for changed, affected in (causal if kind.startswith("qwen") else both_ways).items():
        other = [*PAGES[: changed - 1], Image.new("RGB", SIZES[changed - 1]), *PAGES[changed:]]
        pairs = zip(before, encode(encoder, other), strict=True)
        assert {a.page for a, b in pairs if np.abs(a.vectors - b.vectors).max() > 5e-4} == affected


@pytest.mark.parametrize(("window", "stride"), [(4, 2), (3, 1), (2, 2), (9, 4)])
def test_batch_size_and_resuming_change_nothing(encoder, window, stride):
    expected = encode(encoder, PAGES, window, stride)
    for batch_pages, first in [(1, 1), (8, 4), (1, 7), (8, 8)]:
        batched = VisualEncoder(encoder.backbone, batch_pages)
        assert_same(encode(batched, PAGES, window, stride, first), expected[first - 1 :])


def test_the_vision_tower_sees_each_page_once(encoder, monkeypatch):
    see, seen = encoder.backbone.see, []
    monkeypatch.setattr(encoder.backbone, "see", lambda pages: seen.extend(pages) or see(pages))
    encode(VisualEncoder(encoder.backbone, batch_pages=4))
    assert len(seen) == len(PAGES)


@every_family
@pytest.mark.parametrize("size", [(300, 420), (504, 252)])
def test_each_patchs_box_is_where_its_pixels_are(encoder, size):
    # With attention silenced, a vector can depend only on the pixels of its own patch.
    for name, weight in encoder.backbone.model.named_parameters():
        if re.search(r"attn\.(proj|o_proj|out_proj|Wo)", name):
            weight.data.zero_()
    white = Image.new("RGB", size, "white")
    (blank,) = encode(encoder, [white])
    assert blank.boxes.min() == 0 and blank.boxes.max() == 1
    # Off every border between patches, even a thumbnail's.
    spots = (blank.boxes[:, :2] * 0.6 + blank.boxes[:, 2:] * 0.4)[::2]
    marked = [white.copy() for _ in spots]
    for image, (x, y) in zip(marked, (spots * size).astype(int), strict=True):
        image.paste("black", (x - 3, y - 3, x + 3, y + 3))
    for spot, page in zip(spots, encode(encoder, marked, window=1, stride=1), strict=True):
        holds_it = ((page.boxes[:, :2] < spot) & (spot < page.boxes[:, 2:])).all(axis=1)
        moved = np.abs(page.vectors - blank.vectors).max(axis=1)
        assert moved[holds_it].min() > moved[~holds_it].max()


@every_family
def test_odd_images_are_encoded(encoder):
    odd = [noise((3000, 4), 0), noise((1, 1), 0), noise((3, 200), 0), PAGES[0].convert("L")]
    for page in encode(encoder, odd):
        assert len(page.vectors) == len(page.boxes) > 0 and np.isfinite(page.vectors).all()


@every_family
def test_a_question_is_framed_as_in_training_alone_or_in_a_batch(kind, encoder):
    model, processor = parts(kind)
    start = "<bos>" if kind == "paligemma" else ""
    ids = torch.tensor([processor.tokenizer.encode(start + QUERY_FORMS[kind].format("a seal?"))])
    both_ways = {"token_type_ids": torch.zeros_like(ids)} if kind == "paligemma" else {}
    query = encoder.encode_query("a seal?")
    with torch.no_grad():
        assert_same([query], model(input_ids=ids, **both_ways).embeddings, 1e-5)
        assert_same([query], encoder.backbone.embed_queries(["a longer one", "a seal?"])[1:], 1e-5)
    assert "".join("a seal?"[start:end] for start, end in query.spans) == "aseal?"


@every_family
def test_a_special_tokens_name_in_a_question_is_only_text(kind, encoder):
    name = parts(kind)[1].image_token
    assert len(encoder.encode_query(name).vectors) == len(
        encoder.encode_query("x" * len(name)).spans
    )


@every_family
def test_gradients_are_the_same_with_checkpointing(kind):
    gradients = []
    for checkpointing in (False, True):
        backbone = backbone_of(kind)
        with torch.no_grad():
            pages = backbone.see([backbone.prepare(page) for page in PAGES[1:3]])
        get_peft_model(backbone.model, LoraConfig(target_modules=TARGETS)).train()
        for name, weight in backbone.model.named_parameters():
            if "lora_A" in name:
                weight.data.fill_(0.1)
        if checkpointing:
            backbone.model.gradient_checkpointing_enable({"use_reentrant": False})
        window, question = backbone.embed_windows([pages, pages[:1]])[0], ["a", "seal"]
        (backbone.embed_queries(question)[0] @ window.T).amax(dim=1).sum().backward()
        trained = torch.nn.ModuleList([backbone.layers[0], backbone.projection])
        gradients.append([w.grad for name, w in trained.named_parameters() if "lora_B" in name])
    assert len(gradients[0]) > 2 and all(gradient.any() for gradient in gradients[0])
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize(
    "failure", [torch.OutOfMemoryError(), RuntimeError("MPS backend out of memory (...)")]
)
@pytest.mark.parametrize("step", ["see", "embed_windows"])
def test_out_of_memory_shrinks_the_batch_and_never_the_window(encoder, monkeypatch, step, failure):
    expected, work, room = encode(encoder), getattr(encoder.backbone, step), 1

    def cramped(batch):
        if len(batch) > room:
            raise failure
        return work(batch)

    monkeypatch.setattr(encoder.backbone, step, cramped)
    assert_same(encode(encoder), expected)
    room = 0
    with pytest.raises(CmdrError, match="out of memory"):
        encode(encoder)


@pytest.mark.parametrize("kind", ["paligemma"])
def test_a_window_must_fit_the_models_positions(saved, encoder):
    with pytest.raises(CmdrError, match="window for ColPali must be from 1 to 7, not 8"):
        resolve_recipe(saved, window=8)
    encoder.backbone.model.config.get_text_config().max_position_embeddings = 80
    assert encode(encoder, window=3)
    with pytest.raises(CmdrError, match=r"reads 80 tokens at once.*smaller --window"):
        encode(encoder, window=4)


def save_adapter(model, folder, **options):
    """Merges it into `model` too."""
    config = LoraConfig(r=4, lora_alpha=4, target_modules=TARGETS, init_lora_weights=False)
    adapted = get_peft_model(model, config)
    adapted.save_pretrained(folder, save_embedding_layers=False)
    settings = json.loads((folder / "adapter_config.json").read_bytes()) | options
    (folder / "adapter_config.json").write_text(json.dumps(settings))
    adapted.merge_and_unload()
    return str(folder)


def as_on_the_hub(kind, weights):
    for pattern, name in (HUB_NAMES[kind] | {"embedding_proj_layer": "custom_text_proj"}).items():
        weights = {re.sub(pattern, name, key): value for key, value in weights.items()}
    return weights


@every_family
def test_transformers_format_loads_with_an_adapter(kind, saved, tmp_path, exact):
    model = copy.deepcopy(parts(kind)[0])
    recipe = resolve_recipe(saved, adapter=save_adapter(model, tmp_path / "lora"))
    assert (recipe.encoder, recipe.window, recipe.stride, recipe.pool) == ("visual", 4, 2, 3)
    expected = plain_window(kind, model, PAGES[:2])
    assert_same(encode(load_encoder(recipe), PAGES[:2]), expected)
    assert (expected[0] - plain_window(kind, parts(kind)[0], PAGES[:2])[0]).abs().max() > 0.02


@every_family
def test_colpali_engines_adapter_is_a_checkpoint_that_takes_another(kind, tmp_path, exact):
    model, processor = copy.deepcopy(parts(kind)[0]), parts(kind)[1]
    base, theirs = tmp_path / "base", tmp_path / "theirs"
    for part in (model.vlm.config, processor):
        part.save_pretrained(base)
    save_file(as_on_the_hub(kind, model.state_dict()), base / "model.safetensors")
    save_adapter(
        model, theirs, base_model_name_or_path=str(base), target_modules="custom_text_proj"
    )
    weights = theirs / "adapter_model.safetensors"
    save_file(as_on_the_hub(kind, {k: v.clone() for k, v in load_file(weights).items()}), weights)
    assert resolve_recipe("visual", adapter=str(theirs)).checkpoint == str(base)

    recipe = resolve_recipe(str(theirs), adapter=save_adapter(model, tmp_path / "ours"))
    assert_same(encode(load_encoder(recipe), PAGES[:2]), plain_window(kind, model, PAGES[:2]))
    (base / "model.safetensors").write_bytes(b"")
    with pytest.raises(CmdrError, match="has changed"):
        load_backbone(recipe)


def test_a_checkpoint_may_state_its_own_query_prefix(saved, tmp_path, exact):
    file = tmp_path / "model" / "processor_config.json"
    file.write_text(json.dumps(json.loads(file.read_bytes()) | {"query_prefix": ""}))
    assert len(load_encoder(resolve_recipe(saved)).encode_query("seal").vectors) == 4 + 10


@pytest.mark.gpu
@every_family
def test_on_a_gpu_with_questions_arriving_meanwhile(kind, saved, encoder, graph_cache):
    if not (torch.cuda.is_available() or torch.backends.mps.is_available()):
        pytest.skip("needs a CUDA or Apple GPU")
    on_gpu = load_encoder(resolve_recipe(saved))
    assert "CPU" not in on_gpu.describe()
    with ThreadPoolExecutor(2) as threads:
        questions = threads.map(on_gpu.encode_query, ["which seal"] * 20)
        assert_same(encode(on_gpu), joint_reference(kind), tolerance=0.03)
    assert_same(questions, [encoder.encode_query("which seal")] * 20, tolerance=0.03)
