import pytest

from core.encoders import loading, recipe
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
    said = loading.unused_gpu_notice()
    assert said is None if notice is None else notice in said
