import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from core.encoders import checkpoints, loading, recipe
from core.encoders.hardware import GIB, Gpu
from core.encoders.recipe import resolve_recipe
from core.errors import CmdrError


@pytest.mark.parametrize(
    ("choices", "expected"),
    [
        ({}, (1, 1, 3)),
        ({"window": 6}, (6, 3, 3)),
        ({"preset": "paper"}, (4, 2, 1)),
        ({"preset": "paper", "stride": 4, "pool": 5}, (4, 4, 5)),
    ],
)
def test_defaults(choices, expected):
    chosen = resolve_recipe("text", **choices)
    assert (chosen.window, chosen.stride, chosen.pool) == expected
    assert len(chosen.revision) == 40


@pytest.mark.parametrize(
    ("choices", "cause"),
    [
        ({"window": 0}, "window must be from 1 to 16, not 0"),
        ({"window": 2, "stride": 3}, "stride for a window of 2 must be from 1 to 2, not 3"),
        ({"pool": -1}, "pooling factor must be"),
        ({"preset": "fast"}, "no preset 'fast'"),
        ({"adapter": "./no/such/folder"}, "neither a folder nor"),
    ],
)
def test_bad_choices_are_refused(choices, cause):
    with pytest.raises(CmdrError, match=cause):
        resolve_recipe("text", **choices)


@pytest.mark.parametrize(
    ("installed", "usable", "encoder", "notice"),
    [
        (None, None, "text", None),
        ("Card", None, "text", "not being used"),
        ("Card", Gpu("Card", 4 * GIB, True), "text", "text only"),
        ("Card", Gpu("Card", 16 * GIB, False), "text", "text only"),
        ("Card", Gpu("Card", 12 * GIB, True), "visual", None),
    ],
)
def test_the_gpu_decides_the_default(monkeypatch, installed, usable, encoder, notice):
    monkeypatch.setattr(loading, "installed_gpu", lambda: installed)
    for module in (loading, recipe):
        monkeypatch.setattr(module, "usable_gpu", lambda: usable)
    assert recipe.default_encoder() == encoder
    assert f"Default encoder: {encoder}" in loading.describe_hardware()
    small = "modernvbert" in recipe.default_checkpoint("visual")
    assert small == (encoder == "text")
    said = loading.unused_gpu_notice()
    assert said is None if notice is None else notice in said


def folder_of(path, **files):
    """Settings are all that choosing a recipe reads."""
    path.mkdir(parents=True)
    for name, settings in files.items():
        (path / f"{name}.json").write_text(json.dumps(settings))
    (path / "model.safetensors").write_text(path.name)
    return str(path)


@pytest.fixture
def trained(tmp_path):
    base = folder_of(tmp_path / "base", config={"model_type": "bert"})
    training = {"checkpoint": base, "window": 6, "stride": 2}
    return base, folder_of(tmp_path / "adapters" / "mine", adapter_config={}, cmdr=training)


@pytest.mark.parametrize(
    ("choices", "expected"),
    [
        ({}, (6, 2)),
        ({"encoder": "text", "window": 6}, (6, 2)),
        ({"window": 8}, (8, 4)),
        ({"stride": 5}, (6, 5)),
        ({"preset": "paper"}, (4, 2)),
    ],
)
def test_an_adapter_supplies_what_it_was_trained_with(trained, text_recipe, choices, expected):
    for current in (None, text_recipe, resolve_recipe(trained[0], window=3)):
        chosen = resolve_recipe(adapter=trained[1], current=current, **choices)
        assert (chosen.checkpoint, chosen.window, chosen.stride) == (trained[0], *expected)


def test_a_library_keeps_what_was_left_unsaid(trained):
    current = resolve_recipe(adapter=trained[1], window=3, stride=3, pool=5)
    for same in ({}, {"encoder": "text"}, {"adapter": trained[1]}, {"window": 3}):
        assert resolve_recipe(**same, current=current) == current
    assert resolve_recipe(window=4, current=current) == replace(current, window=4, stride=2)
    bare = replace(current, adapter=None, adapter_revision=None)
    assert resolve_recipe(adapter="none", current=current) == bare
    other = resolve_recipe(recipe.TEXT_CHECKPOINT, adapter="none")
    assert resolve_recipe(other.checkpoint, adapter="none", current=current) == other


def test_a_shipped_adapter_outlives_a_move_of_the_install(trained, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "SHIPPED_ADAPTERS", tmp_path / "adapters")
    chosen = resolve_recipe(adapter="mine")
    assert chosen.adapter == "mine" and chosen == resolve_recipe(adapter=trained[1])
    moved = shutil.move(tmp_path / "adapters", tmp_path / "moved")
    monkeypatch.setattr(checkpoints, "SHIPPED_ADAPTERS", moved)
    assert checkpoints.fetch(chosen.adapter, chosen.adapter_revision) == moved / "mine"


def test_an_adapter_on_the_hub_pins_its_base(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)

    def publish(name, commit, **files):
        folder = folder_of(tmp_path / f"models--a--{name}" / "snapshots" / commit, **files)
        (tmp_path / f"models--a--{name}" / "refs").mkdir(exist_ok=True)
        (tmp_path / f"models--a--{name}" / "refs" / "main").write_text(commit)
        return Path(folder)

    config = {"model_type": "qwen2_5_vl", "vision_config": {}}
    base = publish("base", "1" * 40, config=config)
    adapter = publish("tuned", "2" * 40, adapter_config={"base_model_name_or_path": "a/base"})
    chosen = resolve_recipe("a/tuned")
    publish("base", "3" * 40, config=config)
    assert checkpoints.fetch_with_base(chosen.checkpoint, chosen.revision) == [base, adapter]
    shards = {"weight_map": {"first": "model.safetensors", "second": "unfetched.safetensors"}}
    (base / "model.safetensors.index.json").write_text(json.dumps(shards))
    with pytest.raises(CmdrError, match="a/base"):
        checkpoints.fetch_with_base(chosen.checkpoint, chosen.revision)


def test_a_folder_that_is_no_retriever_is_named(trained, tmp_path):
    chat = {"model_type": "qwen2_vl", "architectures": ["Qwen2VLForConditionalGeneration"]}
    for name, files, cause in [
        ("chat", {"config": chat | {"vision_config": {}}}, "need one of ColQwen2 .vidore/"),
        ("text", {"adapter_config": {"base_model_name_or_path": trained[0]}}, "as --adapter"),
        ("lost", {"adapter_config": {"base_model_name_or_path": "./gone"}}, "cannot be found"),
    ]:
        with pytest.raises(CmdrError, match=cause):
            resolve_recipe(folder_of(tmp_path / name, **files))


def test_page_images_without_a_gpu_come_with_an_estimate(tmp_path, text_recipe, monkeypatch):
    monkeypatch.setattr(loading, "usable_gpu", lambda: None)
    monkeypatch.setattr("core.encoders.torch_models.teraflops", lambda: 0.1 / loading.EFFICIENCY)
    folder = folder_of(tmp_path / "small", config={"vlm_config": {"model_type": "modernvbert"}})
    # 3.6 teraflops to see a page, and 0.4 in each of its two windows.
    notice = loading.pace_notice(resolve_recipe(folder), pages=900)
    assert "ColModernVBERT takes roughly 44 s a page" in notice and "11 hours for 900" in notice
    assert loading.pace_notice(text_recipe) is None
