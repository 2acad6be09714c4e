"""What every vision-language retriever does with a window of pages, and with a question."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from numpy.typing import NDArray
from PIL.Image import Image
from torch.nn.utils.rnn import pad_sequence

from core.encoders import torch_models
from core.encoders.checkpoints import read_settings
from core.encoders.tokens import plain_tokenizer, well_formed
from core.errors import CmdrError

# Every family was trained with this much padding after a question's words, and scores it.
QUERY_PADDING = 10
# A document has few page sizes, and so few prompts.
CACHED_PROMPTS = 32
# colpali-engine saves the bare vision-language model, under a varying number of wrappers.
ENGINE_NAMES = {
    r"^base_model\.model\.": "",
    r"^(?:model\.)*custom_text_proj": "embedding_proj_layer",
    r"^model\.(layers|embed_tokens|norm)\.": r"vlm.language_model.\1.",
    r"^(?:model\.)*(visual|vision_tower|vision_model|multi_modal_projector|connector"
    r"|language_model|text_model)\.": r"vlm.\1.",
}


@dataclass(frozen=True, eq=False)
class PageGrid:
    """A page's pixels, or its vision features with a row for each patch.

    The page was cut into `rows` of `columns` equal parts: its patches, or tiles of them.
    """

    values: torch.Tensor
    rows: int
    columns: int


class Backbone(ABC):
    """A window is one prompt that shows several pages. Their image tokens become the vectors.

    Nothing here turns gradients off, so it serves training too.

    Attributes:
        retriever, processor_class: transformers' classes for the family.
        language_model: its name within the vision-language model.
        query_prefix: what training put before a question, unless the checkpoint says otherwise.
        max_pixels: a page rendered larger than this shows the model no more.
    """

    retriever: ClassVar[Any]
    processor_class: ClassVar[Any]
    language_model: ClassVar[str] = "language_model"
    query_prefix: str
    max_pixels: int

    def __init__(self, model: Any, processor: Any) -> None:
        # The language model does, but transformers' retrievers do not say so.
        model.supports_gradient_checkpointing = True
        self.model = model
        self.dim: int = model.config.embedding_dim
        self._language = getattr(model.vlm, self.language_model)
        self.layers: torch.nn.ModuleList = self._language.layers
        self._processor = processor
        self._images = processor.image_processor
        self._tokenizer = plain_tokenizer(processor.tokenizer.backend_tokenizer.to_str())
        self._prompt_ids = lru_cache(CACHED_PROMPTS)(processor.tokenizer.encode)
        self._padding = processor.tokenizer.convert_tokens_to_ids(
            processor.query_augmentation_token
        )
        self._query_start, end = self._question_markers(processor.tokenizer)
        self._query_end = [self._padding] * QUERY_PADDING + end

    @classmethod
    def load(cls, folders: Sequence[Path], adapter: Path | None) -> Self:
        """On the best device. `folders` are a checkpoint's weights, then any adapter of its own."""
        device, dtype = torch_models.best_placement(mps=True)
        model = cls._read_model(folders[0], device, dtype)
        for each in (*folders[1:], adapter):
            torch_models.merge_adapter(model, each)
        folder = folders[-1] if (folders[-1] / "tokenizer.json").is_file() else folders[0]
        processor = torch_models.read_processor(cls.processor_class, folder)
        with torch_models.turn_on(device), torch_models.enough_memory():
            backbone = cls(model.to(device), processor)
        stated = read_settings(folder / "processor_config.json").get("query_prefix")
        backbone.query_prefix = cls.query_prefix if stated is None else stated
        return backbone

    @property
    def device(self) -> torch.device:
        return self.model.device

    @property
    def projection(self) -> torch.nn.Linear:
        return self.model.embedding_proj_layer

    @abstractmethod
    def prepare(self, image: Image) -> PageGrid:
        """A page's pixels as the model takes them, on the CPU."""

    @abstractmethod
    def see(self, pages: Sequence[PageGrid]) -> list[PageGrid]:
        """Each page's vision features, which depend on no other page."""

    def boxes(self, page: PageGrid) -> NDArray[np.float32]:
        """(patches, 4) where each of a page's vectors lies on it."""
        return grid_boxes(page.rows, page.columns)

    def embed_windows(self, windows: Sequence[Sequence[PageGrid]]) -> list[torch.Tensor]:
        """Each window's (patches, dim) unit vectors, page after page, from vision features."""
        prompts = [self._prompt_ids(self._prompt(window)) for window in windows]
        vectors, is_patch = self._embed(prompts, [page for window in windows for page in window])
        patches = vectors[self._places(is_patch)]
        return list(patches.split(is_patch.sum(dim=1).tolist()))

    def embed_queries(self, texts: Sequence[str]) -> list[torch.Tensor]:
        """Each question's (tokens, dim) unit vectors, from one padded batch."""
        questions = [self._frame(text)[0] for text in texts]
        vectors, _ = self._embed(questions)
        return [own[: len(ids)] for own, ids in zip(vectors, questions, strict=True)]

    def embed_query(self, text: str) -> tuple[torch.Tensor, NDArray[np.int32]]:
        """The two halves of a `QueryVectors`."""
        return self.embed_queries([text])[0], self._frame(text)[1]

    def describe(self) -> str:
        return torch_models.describe_placement(self.model)

    @abstractmethod
    def _prompt(self, window: Sequence[PageGrid]) -> str:
        """The prompt of training, with an image token for each patch of each page."""

    def _question_markers(self, tokenizer: Any) -> tuple[list[int], list[int]]:
        """The tokens before a question's prefix and after its padding: the tokenizer's own."""
        markers = tokenizer.encode("")
        return markers[:1], markers[1:]

    def _attention(
        self, is_token: torch.Tensor, is_patch: torch.Tensor, pages: Sequence[PageGrid]
    ) -> dict[str, torch.Tensor]:
        """What tells the language model who sees whom, and from where.

        Args:
            is_token, is_patch: (sequences, positions), padded on the right.
        """
        # A mask rules out the fastest kernels.
        return {} if is_token.all() else {"attention_mask": is_token}

    @classmethod
    def _read_model(
        cls, folder: Path, device: torch.device, dtype: torch.dtype, attention: str = "sdpa"
    ) -> Any:
        options = {"dtype": dtype, "attn_implementation": attention}
        settings = read_settings(folder / "config.json")
        if "vlm_config" not in settings:
            config = cls.retriever.config_class(vlm_config=settings)
            options |= {"config": config, "key_mapping": ENGINE_NAMES}
        return torch_models.read_model(cls.retriever, folder, **options)

    def _frame(self, text: str) -> tuple[list[int], NDArray[np.int32]]:
        """A question's token ids, and the span of each in `text`."""
        prompt = self.query_prefix + well_formed(text)
        pieces = self._tokenizer.encode(prompt, add_special_tokens=False)
        # A piece carries the space before its word.
        spans = [(end - len(prompt[start:end].lstrip()), end) for start, end in pieces.offsets]
        spans = [(0, 0)] * len(self._query_start) + spans + [(0, 0)] * len(self._query_end)
        in_text = np.array(spans, np.int32) - len(self.query_prefix)
        return self._query_start + pieces.ids + self._query_end, in_text.clip(min=0)

    def _embed(
        self, sequences: Sequence[list[int]], pages: Sequence[PageGrid] = ()
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """(sequences, positions, dim) unit vectors, and which of them are `pages`' patches."""
        ids = pad_sequence(list(map(torch.tensor, sequences)), True, self._padding)
        if ids.shape[1] > (positions := self._language.config.max_position_embeddings):
            raise CmdrError(
                f"This model reads {positions} tokens at once, not {ids.shape[1]}; "
                + ("index with a smaller --window." if pages else "ask a shorter question.")
            )
        is_token = torch.arange(ids.shape[1]) < torch.tensor([[len(own)] for own in sequences])
        is_patch = (ids == self._processor.image_token_id) & bool(pages)
        inputs = self._language.get_input_embeddings()(self._on_device(ids))
        if pages:
            features = torch.cat([page.values for page in pages]).to(inputs)
            inputs = inputs.index_put(self._places(is_patch), features)
        attention = self._attention(is_token, is_patch, pages)
        hidden = self._language(
            inputs_embeds=inputs,
            use_cache=False,
            **{name: self._on_device(value) for name, value in attention.items()},
        ).last_hidden_state
        return torch.nn.functional.normalize(self.projection(hidden).float(), dim=-1), is_patch

    def _places(self, mask: torch.Tensor) -> tuple[torch.Tensor, ...]:
        # Found on the CPU: a mask on the GPU would make this thread wait for the vision tower.
        return tuple(map(self._on_device, mask.nonzero(as_tuple=True)))

    def _staged(self, pixels: torch.Tensor) -> torch.Tensor:
        """Ready to be copied to the vision tower without a wait."""
        pixels = pixels.to(self.model.dtype)
        return pixels.pin_memory() if self.device.type == "cuda" else pixels

    def _on_device(self, tensor: torch.Tensor) -> torch.Tensor:
        # Only CUDA keeps the source alive until a copy that is not waited for has finished.
        return tensor.to(self.device, non_blocking=self.device.type == "cuda")


def grid_boxes(rows: int, columns: int) -> NDArray[np.float32]:
    """(rows × columns, 4) the cells of a page, row by row."""
    y, x = np.divmod(np.arange(rows * columns), columns)
    return (np.stack([x, y, x + 1, y + 1], axis=1) / ([columns, rows] * 2)).astype(np.float32)
