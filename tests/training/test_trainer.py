from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch

from core.encoders.document import encode_document
from core.encoders.loading import load_encoder
from core.encoders.recipe import resolve_recipe
from core.encoders.visual import VisualEncoder
from core.encoders.weights import lora_updates
from core.encoders.windows import chunk
from core.errors import CmdrError
from core.evaluation.questions import Question
from core.retrieval.maxsim import maxsim
from core.training.batches import make_batch
from core.training.examples import Document
from core.training.gradients import accumulate, batch_loss
from core.training.lora import add_lora
from core.training.pinning import pin
from core.training.plan import Plan
from core.training.trainee import load_trainee
from core.training.trainer import Trainer
from tests.encoders.conftest import Texts
from tests.training import colours

QUICK = Plan(epochs=2, batch=8, learning_rate=3e-3, rank=8)


def adapted(trainee):
    return {name: w for name, w in trainee.model.named_parameters() if w.requires_grad}


def share_found(window, folder, team):
    """Trains, then indexes other manuals and asks them, as the product would."""
    backbone, trainee = colours.learner(folder)
    plan = replace(QUICK, epochs=12, rank=16)
    examples = colours.examples(trainee, window, range(12))
    list(Trainer(trainee, examples, colours.recipe(window), plan, folder, team).run())
    encoder, right = VisualEncoder(backbone), []
    for source, questions in map(colours.manual, range(100, 110)):
        pages = list(encode_document(encoder, colours.recipe(window), source))
        for question in questions:
            asked = encoder.encode_query(question.query).vectors
            best = max(pages, key=lambda page: maxsim(asked, page.vectors))
            right.append(best.page in question.pages)
    return np.mean(right)


def test_joint_windows_learn_what_only_the_page_before_tells(tmp_path, team):
    assert share_found(4, tmp_path, team) >= 0.9


def test_pages_alone_stay_at_chance(tmp_path, team):
    assert share_found(1, tmp_path, team) <= 0.35


@pytest.mark.parametrize("micro_batch", [1, 3, 100])
def test_gradient_caching_gives_the_plain_batchs_gradients(tmp_path, team, micro_batch):
    _, trainee = colours.learner(tmp_path)
    add_lora(trainee, QUICK)
    weights = adapted(trainee)
    for weight in weights.values():
        torch.nn.init.normal_(weight, std=0.05)
    batch = make_batch(colours.examples(trainee, 4, range(2)), QUICK, 0)
    embedded = trainee.embed_queries(batch.queries), trainee.embed_windows(batch.windows)
    loss = batch_loss(embedded, batch, QUICK)
    expected = torch.autograd.grad(loss, list(weights.values()))
    assert accumulate(trainee, batch, QUICK, micro_batch, team) == pytest.approx(loss.item(), 1e-4)
    for weight, plain in zip(weights.values(), expected, strict=True):
        assert (weight.grad - plain).norm() < 1e-3 * plain.norm()


def test_vision_is_frozen_and_sees_each_page_once(tmp_path, team, monkeypatch):
    backbone, trainee = colours.learner(tmp_path)
    seen, see = [], backbone.see
    monkeypatch.setattr(backbone, "see", lambda pages: seen.extend(pages) or see(pages))
    monkeypatch.setattr("core.training.features.SPARE_BYTES", 0)
    examples = colours.examples(trainee, 4, range(2))
    list(Trainer(trainee, examples, colours.recipe(4), QUICK, tmp_path, team).run())
    assert len(seen) == 16
    assert all("language_model" in name or "embedding_proj" in name for name in adapted(trainee))


def test_a_resumed_run_ends_where_an_unbroken_one_does(tmp_path, team, monkeypatch):
    monkeypatch.setattr("core.training.trainer.SAVE_SECONDS", 0)

    def start(name, plan=QUICK):
        _, trainee = colours.learner(tmp_path / name)
        examples = colours.examples(trainee, 4, range(3))
        return Trainer(trainee, examples, colours.recipe(4), plan, tmp_path / name, team)

    unbroken = list(start("whole").run())
    begun = list(islice(start("broken").run(), 2))
    resumed = start("broken")
    assert resumed.seconds_left() > 0
    assert begun + list(resumed.run()) == unbroken
    whole, broken = (tmp_path / name / "adapter_model.safetensors" for name in ("whole", "broken"))
    assert whole.read_bytes() == broken.read_bytes()
    with pytest.raises(CmdrError, match="other questions or settings"):
        start("broken", replace(QUICK, rank=4))


def test_strength_scales_the_change_to_every_weight(tmp_path, team):
    def changes(strength):
        folder, plan = tmp_path / str(strength), replace(QUICK, strength=strength)
        _, trainee = colours.learner(folder)
        shapes = {name: tuple(weight.shape) for name, weight in trainee.model.named_parameters()}
        examples = colours.examples(trainee, 4, range(2))
        list(Trainer(trainee, examples, colours.recipe(4), plan, folder, team).run())
        return np.concatenate([change.ravel() for _, change in lora_updates(folder, shapes)])

    whole = changes(1)
    assert whole.any()
    np.testing.assert_allclose(changes(0.5), whole / 2, atol=1e-6)


@pytest.mark.parametrize(
    ("architecture", "layers"), [("bert", 1), ("bert", None), ("modernbert", 1)]
)
def test_the_index_gets_the_vectors_that_were_trained(
    tiny_colbert, tmp_path, team, architecture, layers
):
    recipe = replace(resolve_recipe(str(tiny_colbert(architecture)[0]), 4), pool=1)
    plan = replace(QUICK, layers=layers, learning_rate=3e-2, epochs=4)
    source = Texts(["gland nut", "forty newtons", "the seal", "of the pump", "is red", "and dry"])
    trainee = load_trainee(recipe, layers, tmp_path / "features")
    document = Document("a", source, list(chunk(trainee.units(source, 4), 4, 2)))
    examples = pin([Question("nut", "a", (2,)), Question("seal", "a", (5,))], document)
    list(Trainer(trainee, examples, recipe, plan, tmp_path, team).run())
    with torch.no_grad(), torch.autocast("cpu", enabled=trainee.model.model.dtype != torch.float32):
        trained = trainee.embed_windows([(document, 0), (document, 1)])
        trained = torch.cat([*trained, *trainee.embed_queries(["nut"])]).cpu().numpy()

    def likeness(chosen):
        encoder = load_encoder(chosen)
        pages = [page.vectors for page in encode_document(encoder, chosen, source)]
        return (np.concatenate([*pages, encoder.encode_query("nut").vectors]) * trained).sum(axis=1)

    assert likeness(resolve_recipe(adapter=str(tmp_path), pool=1)).min() > 0.99
    assert likeness(recipe).min() < 0.95
