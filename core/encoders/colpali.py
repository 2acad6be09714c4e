"""ColPali: a page is stretched to a square, and every token of a window sees every other."""

from collections.abc import Sequence
from typing import Any

import torch
from PIL.Image import Image
from transformers import ColPaliForRetrieval, ColPaliProcessor

from core.encoders.backbone import Backbone, PageGrid


class ColPali(Backbone):
    retriever = ColPaliForRetrieval
    processor_class = ColPaliProcessor
    query_prefix = "Query: "

    def __init__(self, model: Any, processor: Any) -> None:
        super().__init__(model, processor)
        # Gemma is causal unless told, but PaliGemma was trained to read its whole prompt at once.
        self._language.config.is_causal = False
        vision = model.vlm.config.vision_config
        self._side = vision.image_size // vision.patch_size
        # Enough that the short side of a page or a slide is shrunk to the square, not stretched.
        self.max_pixels = 2 * vision.image_size**2

    def prepare(self, image: Image) -> PageGrid:
        pixels = self._images(image.convert("RGB"), return_tensors="pt")["pixel_values"][0]
        return PageGrid(self._staged(pixels), self._side, self._side)

    def see(self, pages: Sequence[PageGrid]) -> list[PageGrid]:
        pixels = torch.stack([self._on_device(page.values) for page in pages])
        features = self.model.vlm.get_image_features(pixels).pooler_output
        return [PageGrid(values, self._side, self._side) for values in features]

    def _prompt(self, window: Sequence[PageGrid]) -> str:
        form = self._processor
        images = form.image_token * sum(len(page.values) for page in window)
        return f"{images}{form.tokenizer.bos_token}{form.visual_prompt_prefix}\n"

    def _question_markers(self, tokenizer: Any) -> tuple[list[int], list[int]]:
        return [tokenizer.bos_token_id], tokenizer.encode("\n", add_special_tokens=False)
