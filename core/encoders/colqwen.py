"""ColQwen2 and ColQwen2.5: a page keeps its shape, and attention is causal."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import torch
from PIL.Image import Image
from transformers import ColQwen2ForRetrieval, ColQwen2Processor
from transformers.utils import is_flash_attn_2_available

from core.encoders.backbone import Backbone, PageGrid
from core.encoders.qwen_vision import vision_features

# The most that the checkpoints were trained on.
PAGE_PATCHES = 768
# The image processor refuses a page more elongated than 200 to 1.
LONGEST_ASPECT = 100
IMAGE = "<|vision_start|>{}<|vision_end|>"


class ColQwen(Backbone):
    retriever = ColQwen2ForRetrieval
    processor_class = ColQwen2Processor
    query_prefix = "Query: "

    def __init__(self, model: Any, processor: Any) -> None:
        super().__init__(model, processor)
        patch_pixels = (self._images.patch_size * self._images.merge_size) ** 2
        self.max_pixels = min(self._images.size["longest_edge"], PAGE_PATCHES * patch_pixels)

    def prepare(self, image: Image) -> PageGrid:
        shortest = max(image.size) // LONGEST_ASPECT
        if min(image.size) < shortest:
            image = image.resize((max(image.width, shortest), max(image.height, shortest)))
        limits = {"shortest_edge": self._images.size["shortest_edge"]}
        limits["longest_edge"] = self.max_pixels
        prepared = self._images(image, size=limits, return_tensors="pt")
        _, rows, columns = (prepared["image_grid_thw"][0] // self._images.merge_size).tolist()
        return PageGrid(self._staged(prepared["pixel_values"]), rows, columns)

    def see(self, pages: Sequence[PageGrid]) -> list[PageGrid]:
        tower, features = self.model.vlm.visual, []
        for size, group in groupby(pages, key=lambda page: (page.rows, page.columns)):
            alike = list(group)
            pixels = torch.stack([self._on_device(page.values) for page in alike])
            if tower.config.hidden_act == "quick_gelu":
                seen = vision_features(tower, pixels, *size)
            else:
                grids = self._on_device(self._grids(alike))
                seen = tower(pixels.flatten(0, 1), grids).pooler_output.chunk(len(alike))
            features += [PageGrid(values, *size) for values in seen]
        return features

    def _prompt(self, window: Sequence[PageGrid]) -> str:
        patch = self._processor.image_token
        images = "".join(IMAGE.format(patch * len(page.values)) for page in window)
        return self._processor.visual_prompt_prefix.replace(IMAGE.format(patch), images)

    def _attention(
        self, is_token: torch.Tensor, is_patch: torch.Tensor, pages: Sequence[PageGrid]
    ) -> dict[str, torch.Tensor]:
        # Attention is causal, so padding on the right needs no mask.
        if not pages:
            return {}
        # The checkpoints were trained on these 3-D positions; ColQwen2ForRetrieval uses 1-D ones.
        positions, _ = self.model.vlm.get_rope_index(
            is_token.long(), mm_token_type_ids=is_patch.int(), image_grid_thw=self._grids(pages)
        )
        return {"position_ids": positions}

    def _grids(self, pages: Sequence[PageGrid]) -> torch.Tensor:
        side = self._images.merge_size
        return torch.tensor([[1, page.rows * side, page.columns * side] for page in pages])

    @classmethod
    def _read_model(
        cls, folder: Path, device: torch.device, dtype: torch.dtype, attention: str = "sdpa"
    ) -> Any:
        if device.type == "cuda" and dtype == torch.bfloat16 and is_flash_attn_2_available():
            attention = "flash_attention_2"
        return super()._read_model(folder, device, dtype, attention)
