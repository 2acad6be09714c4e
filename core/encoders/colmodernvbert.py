"""ColModernVBERT: a page is square tiles and then a thumbnail, and attention runs both ways."""

from collections.abc import Sequence
from dataclasses import replace
from math import isqrt
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL.Image import Image
from transformers import ColModernVBertForRetrieval, ColModernVBertProcessor

from core.encoders.backbone import Backbone, PageGrid, grid_boxes


class ColModernVBert(Backbone):
    """A `PageGrid` counts tiles here: 0 by 0 where the thumbnail is all there is."""

    retriever = ColModernVBertForRetrieval
    processor_class = ColModernVBertProcessor
    language_model = "text_model"
    query_prefix = ""

    def __init__(self, model: Any, processor: Any) -> None:
        super().__init__(model, processor)
        self.max_pixels = self._images.size["longest_edge"] ** 2

    def prepare(self, image: Image) -> PageGrid:
        tiled = self._images(image.convert("RGB"), return_row_col_info=True, return_tensors="pt")
        pixels = self._staged(tiled["pixel_values"][0])
        return PageGrid(pixels, tiled["rows"][0][0], tiled["cols"][0][0])

    def see(self, pages: Sequence[PageGrid]) -> list[PageGrid]:
        vlm, features = self.model.vlm, []
        # One page's tiles are batch enough.
        for page in pages:
            tiles = vlm.vision_model(self._on_device(page.values)).last_hidden_state
            patches = vlm.connector(tiles.to(self._language.dtype))
            features.append(replace(page, values=patches.flatten(0, 1)))
        return features

    def boxes(self, page: PageGrid) -> NDArray[np.float32]:
        side = isqrt(self._processor.image_seq_len)
        tiles = grid_boxes(page.rows * side, page.columns * side)
        tile_by_tile = tiles.reshape(page.rows, side, page.columns, side, 4).swapaxes(1, 2)
        return np.concatenate([tile_by_tile.reshape(-1, 4), grid_boxes(side, side)])

    def _prompt(self, window: Sequence[PageGrid]) -> str:
        form = self._processor
        tiling = {"rows": [[p.rows for p in window]], "cols": [[p.columns for p in window]]}
        images = "".join(form.replace_image_token(tiling, page) for page in range(len(window)))
        return form.visual_prompt_prefix.replace(form.image_token, images)

    @classmethod
    def _read_model(
        cls, folder: Path, device: torch.device, dtype: torch.dtype, attention: str = "sdpa"
    ) -> Any:
        # ModernBERT's outliers suffer in 16 bits, and it is only a tenth of a page's work.
        model = super()._read_model(folder, device, torch.float32, attention)
        model.vlm.vision_model.to(dtype)
        return model
