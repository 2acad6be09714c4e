"""Other ColBERT checkpoints, adapters, and what can go wrong with either."""

import json
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest
import torch
from peft import LoraConfig, get_peft_model

from core.encoders.loading import load_encoder
from core.encoders.recipe import resolve_recipe
from core.errors import CmdrError

QUESTION = "which seal"


def agreement(encoder, model, tokenizer, marker="[unused0]", length=32):
    """The lowest cosine between the encoder's vectors of a question and transformers' own."""
    start, *rest = tokenizer.encode(QUESTION)
    ids = [start, tokenizer.convert_tokens_to_ids(marker), *rest]
    padded = torch.tensor([ids + [tokenizer.mask_token_id] * (length - len(ids))])
    with torch.no_grad():
        hidden = model.bert(padded, attention_mask=padded != tokenizer.mask_token_id)[0][0]
        expected = torch.nn.functional.normalize(model.linear(hidden)).numpy()
    return (encoder.encode_query(QUESTION).vectors * expected).sum(axis=1).min()


def save_adapter(model, folder, targets, **options):
    config = LoraConfig(
        r=4, lora_alpha=8, target_modules=targets, init_lora_weights=False, **options
    )
    adapted = get_peft_model(model, config)
    adapted.save_pretrained(folder)
    adapted.merge_and_unload()
    return str(folder)


@pytest.mark.parametrize(
    ("architecture", "form", "targets"),
    [("bert", (), ["query", "dense"]), ("modernbert", ("[unused1]", 20), ["Wqkv", "Wo"])],
)
@pytest.mark.parametrize("rank_stabilised", [False, True])
def test_a_checkpoint_and_its_adapter_equal_transformers_and_peft(
    tiny_colbert, tmp_path, architecture, form, targets, rank_stabilised
):
    folder, model, tokenizer = tiny_colbert(architecture)
    stock = load_encoder(resolve_recipe(str(folder), adapter="none"))
    assert agreement(stock, model, tokenizer, *form) > 0.99
    adapter = save_adapter(
        model, tmp_path / "lora", [*targets, "linear"], use_rslora=rank_stabilised
    )
    adapted = load_encoder(resolve_recipe(str(folder), adapter=adapter))
    assert agreement(adapted, model, tokenizer, *form) > 0.99
    assert agreement(stock, model, tokenizer, *form) < 0.9


def test_a_bfloat16_adapter_trained_on_the_bare_transformer_fits(tiny_colbert, tmp_path):
    from safetensors.torch import load_file, save_file

    folder, model, tokenizer = tiny_colbert()
    adapter = save_adapter(model.bert, tmp_path / "lora", ["value"])
    file = tmp_path / "lora" / "adapter_model.safetensors"
    save_file({name: value.bfloat16() for name, value in load_file(file).items()}, file)
    encoder = load_encoder(resolve_recipe(str(folder), adapter=adapter))
    assert agreement(encoder, model, tokenizer) > 0.99


@pytest.mark.gpu
def test_text_runs_on_a_gpu(cuda, tiny_colbert):
    folder, model, tokenizer = tiny_colbert()
    encoder = load_encoder(resolve_recipe(str(folder)))
    assert torch.cuda.get_device_name() in encoder.describe()
    assert agreement(encoder, model, tokenizer) > 0.99


def test_adapters_that_cannot_be_merged_are_refused(tiny_colbert, tmp_path):
    folder, model, _ = tiny_colbert()
    foreign = save_adapter(tiny_colbert("modernbert")[1], tmp_path / "foreign", ["Wqkv"])
    dora = save_adapter(model, tmp_path / "dora", ["query"], use_dora=True)
    for adapter, cause in [(foreign, "does not fit"), (dora, "not a plain LoRA")]:
        with pytest.raises(CmdrError, match=cause):
            load_encoder(resolve_recipe(str(folder), adapter=adapter))
    with pytest.raises(CmdrError, match=r"no adapter_config\.json"):
        resolve_recipe(str(folder), adapter=str(folder))


def test_an_adapter_changed_since_indexing_is_refused(tiny_colbert, tmp_path):
    folder, model, _ = tiny_colbert()
    recipe = resolve_recipe(str(folder), adapter=save_adapter(model, tmp_path / "lora", ["query"]))
    save_adapter(model, tmp_path / "lora", ["query"])
    with pytest.raises(CmdrError, match="has changed"):
        load_encoder(recipe)


def test_a_missing_folder_is_named(tiny_colbert):
    folder, *_ = tiny_colbert()
    recipe = resolve_recipe(str(folder))
    shutil.rmtree(folder)
    with pytest.raises(CmdrError, match="neither a folder nor"):
        load_encoder(recipe)


def test_models_that_are_not_colbert_are_refused(tiny_colbert):
    folder, *_ = tiny_colbert("modernbert")
    shutil.rmtree(folder / "1_Dense")
    with pytest.raises(CmdrError, match="not a ColBERT checkpoint"):
        load_encoder(resolve_recipe(str(folder)))
    (folder / "config.json").write_text(json.dumps({"model_type": "llava", "vision_config": {}}))
    with pytest.raises(CmdrError, match="llava model, but page images need one of ColQwen2"):
        resolve_recipe(str(folder))


def test_damaged_weights_are_named(tiny_colbert):
    folder, *_ = tiny_colbert()
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-100])
    with pytest.raises(CmdrError, match=r"model\.safetensors is damaged"):
        load_encoder(resolve_recipe(str(folder)))


@pytest.mark.parametrize("kept", [0, 5000])
def test_a_damaged_graph_is_rebuilt(tiny_colbert, graph_cache, monkeypatch, kept):
    monkeypatch.setattr("core.encoders.colbert.usable_gpu", lambda: None)
    recipe = resolve_recipe(str(tiny_colbert()[0]))
    before = load_encoder(recipe).encode_query(QUESTION).vectors
    probe, model = graph_cache.glob("*.onnx")
    for graph in (probe, model):
        graph.write_bytes(graph.read_bytes()[:-1][:kept])
    assert np.array_equal(load_encoder(recipe).encode_query(QUESTION).vectors, before)


def test_a_failed_download_is_one_sentence(monkeypatch):
    from huggingface_hub import constants

    class Refusal(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(403)

    with HTTPServer(("127.0.0.1", 0), Refusal) as hub:
        threading.Thread(target=hub.serve_forever).start()
        address = f"http://127.0.0.1:{hub.server_port}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        try:
            with pytest.raises(CmdrError, match=r"Could not download some/model .*403") as failure:
                resolve_recipe("some/model")
        finally:
            hub.shutdown()
    assert "\n" not in str(failure.value)
