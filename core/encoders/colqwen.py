"""ColQwen2 as a backbone of the visual encoder."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL.Image import Image
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoProcessor, ColQwen2ForRetrieval
from transformers.utils import is_flash_attn_2_available

from core.encoders import torch_models
from core.encoders.qwen_vision import vision_features
from core.encoders.tokens import plain_tokenizer, well_formed
from core.encoders.visual import PageGrid
from core.errors import CmdrError

# The most that the checkpoints were trained on.
PAGE_PATCHES = 768
# A question is the checkpoint's prefix, its words and this much padding, as in training.
# transformers' processor adds a newline, which the checkpoints never saw.
QUERY_PADDING = 10
# The image processor refuses a page more elongated than 200 to 1.
LONGEST_ASPECT = 100


class ColQwen:
    """A window is one user turn that shows several images, read causally.

    Only the images' own tokens become vectors, so the prompt that would follow them is left off.
    """

    def __init__(self, model: Any, processor: Any) -> None:
        self.model = model
        self.dim = model.config.embedding_dim
        self.device = model.device
        self.layers = model.vlm.language_model.layers
        self.projection = model.embedding_proj_layer
        self._images = processor.image_processor
        patch_pixels = (self._images.patch_size * self._images.merge_size) ** 2
        self.max_pixels = min(self._images.size["longest_edge"], PAGE_PATCHES * patch_pixels)
        self._tokenizer = plain_tokenizer(processor.tokenizer.backend_tokenizer.to_str())
        self._query_prefix = processor.query_prefix
        self._padding = processor.tokenizer.pad_token_id
        prompt = processor.tokenizer.encode(processor.visual_prompt_prefix)
        place = prompt.index(model.config.vlm_config.image_token_id)
        self._turn = prompt[: place - 1]
        self._open, self._patch, self._close = prompt[place - 1 : place + 2]

    def prepare(self, image: Image) -> PageGrid:
        shortest = max(image.size) // LONGEST_ASPECT
        if min(image.size) < shortest:
            image = image.resize((max(image.width, shortest), max(image.height, shortest)))
        prepared = self._images(image, return_tensors="pt")
        _, rows, columns = (prepared["image_grid_thw"][0] // self._images.merge_size).tolist()
        pixels = prepared["pixel_values"].to(self.model.dtype)
        return PageGrid(
            pixels.pin_memory() if self.device.type == "cuda" else pixels, rows, columns
        )

    def see(self, pages: Sequence[PageGrid]) -> list[PageGrid]:
        features = []
        for size, alike in groupby(pages, key=lambda page: (page.rows, page.columns)):
            pixels = torch.stack([self._on_device(page.values) for page in alike])
            seen = vision_features(self.model.vlm.visual, pixels, *size)
            features += [PageGrid(values, *size) for values in seen]
        return features

    def embed_windows(self, windows: Sequence[Sequence[PageGrid]]) -> list[torch.Tensor]:
        # Attention is causal, so padding on the right needs no mask, and the fast kernels run.
        ids = pad_sequence([self._window_ids(window) for window in windows], True, self._padding)
        pages = [page for window in windows for page in window]
        side = self._images.merge_size
        is_patch = ids == self._patch
        # The checkpoints were trained on these 3-D positions; ColQwen2ForRetrieval uses 1-D ones.
        positions, _ = self.model.vlm.get_rope_index(
            ids,
            mm_token_type_ids=is_patch.int(),
            image_grid_thw=torch.tensor([[1, p.rows * side, p.columns * side] for p in pages]),
        )
        # Found on the CPU: a mask on the GPU would make this thread wait for the vision tower.
        places = tuple(map(self._on_device, is_patch.nonzero(as_tuple=True)))
        inputs = self.model.vlm.get_input_embeddings()(self._on_device(ids))
        inputs = inputs.index_put(places, torch.cat([page.values for page in pages]))
        vectors = self._embed(inputs_embeds=inputs, position_ids=self._on_device(positions))
        return list(vectors[places].split(is_patch.sum(dim=1).tolist()))

    def embed_query(self, text: str) -> tuple[torch.Tensor, NDArray[np.int32]]:
        prompt = self._query_prefix + well_formed(text)
        pieces = self._tokenizer.encode(prompt, add_special_tokens=False)
        ids = torch.tensor([pieces.ids + [self._padding] * QUERY_PADDING], device=self.device)
        # A piece carries the space before its word.
        spans = [(end - len(prompt[start:end].lstrip()), end) for start, end in pieces.offsets]
        in_text = np.array(spans + [(0, 0)] * QUERY_PADDING, np.int32) - len(self._query_prefix)
        return self._embed(input_ids=ids)[0], in_text.clip(min=0)

    def embed_queries(self, texts: Sequence[str]) -> list[torch.Tensor]:
        encode = self._tokenizer.encode
        rows = [
            torch.tensor(
                encode(self._query_prefix + well_formed(text), add_special_tokens=False).ids
                + [self._padding] * QUERY_PADDING
            )
            for text in texts
        ]
        vectors = self._embed(input_ids=self._on_device(pad_sequence(rows, True, self._padding)))
        return [own[: len(row)] for own, row in zip(vectors, rows, strict=True)]

    def describe(self) -> str:
        return torch_models.describe_placement(self.model)

    def _window_ids(self, window: Sequence[PageGrid]) -> torch.Tensor:
        ids = list(self._turn)
        for page in window:
            ids += [self._open, *[self._patch] * (page.rows * page.columns), self._close]
        return torch.tensor(ids)

    def _embed(self, **inputs: torch.Tensor) -> torch.Tensor:
        hidden = self.model.vlm.language_model(**inputs, use_cache=False).last_hidden_state
        return torch.nn.functional.normalize(
            self.model.embedding_proj_layer(hidden).float(), dim=-1
        )

    def _on_device(self, tensor: torch.Tensor) -> torch.Tensor:
        return tensor.to(self.device, non_blocking=True)


def load_colqwen(folder: Path, adapter: Path | None) -> ColQwen:
    device, dtype = torch_models.best_placement()
    flash = device.type == "cuda" and dtype == torch.bfloat16 and is_flash_attn_2_available()
    model = torch_models.read_model(
        ColQwen2ForRetrieval,
        folder,
        dtype=dtype,
        attn_implementation="flash_attention_2" if flash else "sdpa",
    )
    vlm = model.config.vlm_config
    if vlm.model_type != "qwen2_vl" or vlm.vision_config.hidden_act != "quick_gelu":
        raise CmdrError(f"The model in {folder} is not built on Qwen2-VL; choose one that is.")
    torch_models.merge_adapter(model, adapter)
    with torch_models.enough_memory():
        return ColQwen(model.to(device), AutoProcessor.from_pretrained(folder))
