"""Reads a ColBERT checkpoint as Stanford's ColBERT or PyLate saves it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from core.encoders.checkpoints import read_settings
from core.encoders.tokens import read_tokenizer
from core.encoders.weights import Dense, Weights, read_weights
from core.errors import CmdrError


@dataclass(frozen=True)
class Conventions:
    """How the checkpoint's inputs were framed in training, as token ids.

    Attributes:
        query_start, passage_start: [CLS], and the marker that tells the two apart.
        query_length: a shorter question is padded to this with `mask`.
        attends_to_padding: whether that padding is attended to. It is always scored.
    """

    query_start: list[int]
    passage_start: list[int]
    end: int
    mask: int
    query_length: int
    attends_to_padding: bool


@dataclass(frozen=True)
class ColbertCheckpoint:
    folder: Path
    settings: dict[str, Any]
    tokenizer: Tokenizer
    conventions: Conventions

    @property
    def positions(self) -> int:
        # RoBERTa's kin start counting at 2.
        reserved = 2 if "roberta" in self.settings["model_type"] else 0
        return self.settings["max_position_embeddings"] - reserved

    def projection(self) -> Weights:
        """The layers from hidden states to vectors, in order: `linear`, `linear2`..."""
        folders = sorted(self.folder.glob("*_Dense")) or [self.folder]
        weights = {
            name.replace("linear", f"linear{number if number > 1 else ''}"): value
            for number, folder in enumerate(folders, 1)
            for name, value in read_weights(folder, only="linear.").items()
        }
        layers = [read_settings(folder / "config.json") for folder in folders]
        if "linear.weight" not in weights or not all(map(_is_linear, layers)):
            raise CmdrError(
                f"The model in {self.folder} is not a ColBERT checkpoint (it has no linear "
                "projection); choose one that is, such as colbert-ir/colbertv2.0."
            )
        return weights


def projection_layers(weights: Weights) -> list[Dense]:
    """The layers that `ColbertCheckpoint.projection` named, from among other weights."""
    return [
        Dense(value, weights.get(name.replace("weight", "bias")))
        for name, value in weights.items()
        if name.startswith("linear") and name.endswith(".weight")
    ]


def read_colbert(folder: Path) -> ColbertCheckpoint:
    tokenizer = read_tokenizer(folder)
    settings = read_settings(folder / "config.json")
    return ColbertCheckpoint(folder, settings, tokenizer, _conventions(folder, tokenizer))


def _is_linear(layer: dict[str, Any]) -> bool:
    activation = layer.get("activation_function", "Identity")
    return activation.endswith("Identity") and not layer.get("use_residual")


def _conventions(folder: Path, tokenizer: Tokenizer) -> Conventions:
    stanford = read_settings(folder / "artifact.metadata")
    pylate = read_settings(folder / "config_sentence_transformers.json")
    mask = read_settings(folder / "tokenizer_config.json").get("mask_token", "[MASK]")

    def token(text: str) -> int:
        if (found := tokenizer.token_to_id(text)) is None:
            raise CmdrError(
                f"The tokenizer in {folder} has no {text}, so this is not a ColBERT checkpoint as "
                "ColBERT or PyLate saves one; choose one that is, such as colbert-ir/colbertv2.0."
            )
        return found

    def marker(pylate_key: str, stanford_key: str, default: str) -> list[int]:
        text = pylate.get(pylate_key, stanford.get(stanford_key, default))
        return [token(text)] if text else []

    frame = tokenizer.encode("").ids
    length = pylate.get("query_length") or stanford.get("query_maxlen", 32)
    return Conventions(
        query_start=frame[:1] + marker("query_prefix", "query_token_id", "[unused0]"),
        passage_start=frame[:1] + marker("document_prefix", "doc_token_id", "[unused1]"),
        end=frame[-1],
        mask=token(mask["content"] if isinstance(mask, dict) else mask),
        query_length=length if pylate.get("do_query_expansion", True) else 0,
        attends_to_padding=bool(
            pylate.get("attend_to_expansion_tokens") or stanford.get("attend_to_mask_tokens")
        ),
    )
