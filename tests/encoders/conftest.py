import json
import re
import string
from dataclasses import dataclass

import numpy as np
import pytest

from core.documents.page import Line, Page
from core.encoders.loading import load_encoder
from core.encoders.recipe import resolve_recipe


def page_of(text, number=1):
    """A word's box is (start, page, end, page), so a test can tell whose it is."""
    spans = np.array([word.span() for word in re.finditer(r"\S+", text)], np.int32).reshape(-1, 2)
    boxes = np.array([(a, number, b, number) for a, b in spans], np.float32).reshape(-1, 4)
    lines = tuple(
        Line(*line.span(), (0, 0, 1, 1), 10, False, False, text.count("\n\n", 0, line.start()))
        for line in re.finditer(r".+", text)
    )
    return Page(number, str(number), 600, 800, text, spans, boxes, lines)


@dataclass
class Texts:
    texts: list[str]

    @property
    def count(self):
        return len(self.texts)

    def pages(self, numbers):
        return (page_of(self.texts[number - 1], number) for number in numbers)


@pytest.fixture(scope="session")
def make_page():
    return page_of


@pytest.fixture(scope="session")
def make_source():
    return Texts


@pytest.fixture(scope="session")
def text_recipe():
    return resolve_recipe("text")


@pytest.fixture(scope="session")
def colbert(text_recipe):
    return load_encoder(text_recipe)


@pytest.fixture(scope="session")
def cuda():
    import torch

    if not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")


@pytest.fixture
def graph_cache(tmp_path, monkeypatch):
    """Keeps the graphs of throwaway models out of the user's cache."""
    from core.encoders import graphs, loading

    monkeypatch.setattr(graphs, "user_cache_path", lambda *_, **__: tmp_path / "cache")
    monkeypatch.setattr(loading, "_load", loading._load.__wrapped__)
    return tmp_path / "cache" / "graphs"


@pytest.fixture
def tiny_colbert(tmp_path, graph_cache):
    """Saves a random ColBERT: a BERT as Stanford's code would, or a ModernBERT as PyLate would."""
    import torch
    from safetensors.torch import save_file
    from transformers import AutoConfig, AutoModel, BertTokenizer

    def save(architecture="bert"):
        folder = tmp_path / architecture
        pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "[unused0]", "[unused1]"]
        pieces += [*string.ascii_lowercase, *(f"##{letter}" for letter in string.ascii_lowercase)]
        tokenizer = BertTokenizer(vocab={piece: number for number, piece in enumerate(pieces)})
        tokenizer.save_pretrained(folder)
        sizes = {"hidden_size": 64, "intermediate_size": 128, "max_position_embeddings": 128}
        sizes |= {"num_hidden_layers": 2, "num_attention_heads": 2, "vocab_size": len(pieces)}
        config = AutoConfig.for_model(architecture, pad_token_id=0, initializer_range=0.1, **sizes)
        torch.manual_seed(0)
        model = torch.nn.ModuleDict(
            {"bert": AutoModel.from_config(config), "linear": torch.nn.Linear(64, 16, bias=False)}
        )
        if architecture == "bert":
            config.save_pretrained(folder)
            save_file(model.state_dict(), folder / "model.safetensors")
        else:
            model.bert.save_pretrained(folder)
            (folder / "1_Dense").mkdir()
            projection = {"linear.weight": model.linear.weight.data}
            save_file(projection, folder / "1_Dense" / "model.safetensors")
            form = {"query_prefix": "[unused1]", "document_prefix": "[unused0]", "query_length": 20}
            (folder / "config_sentence_transformers.json").write_text(json.dumps(form))
        return folder, model.eval(), tokenizer

    return save
