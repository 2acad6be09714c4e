"""ColQwen2 with random weights, made offline, and windows through transformers the plain way."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from PIL.Image import Image
from tokenizers.pre_tokenizers import ByteLevel
from transformers import (
    AutoModelForPreTraining,
    ColQwen2Config,
    ColQwen2Processor,
    Qwen2Tokenizer,
    Qwen2VLConfig,
    Qwen2VLImageProcessor,
)

from core.documents.page import Page

IMAGE = "<|vision_start|><|image_pad|><|vision_end|>"
SPECIAL = ["<|im_start|>", "<|im_end|>", "<|vision_start|>", "<|vision_end|>", "<|image_pad|>"]
PATCH_PIXELS = 28 * 28


@dataclass(frozen=True)
class Size:
    patches: int
    vision: dict[str, int]
    text: dict[str, int]
    mrope_section: list[int]


FULL = Size(
    patches=768,
    vision={"depth": 32, "embed_dim": 1280, "num_heads": 16, "hidden_size": 1536},
    text={
        "vocab_size": 151936,
        "hidden_size": 1536,
        "intermediate_size": 8960,
        "num_hidden_layers": 28,
        "num_attention_heads": 12,
        "num_key_value_heads": 2,
    },
    mrope_section=[16, 24, 24],
)
TINY = Size(
    patches=24,
    vision={"depth": 2, "embed_dim": 32, "num_heads": 2, "hidden_size": 64},
    text={
        "vocab_size": 272,
        "hidden_size": 64,
        "intermediate_size": 128,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
    },
    mrope_section=[2, 3, 3],
)


@dataclass(frozen=True)
class Pictures:
    """A `PageSource` of images held in memory."""

    pictures: Sequence[Image]

    @property
    def count(self) -> int:
        return len(self.pictures)

    def pages(self, numbers: Sequence[int]) -> Iterator[Page]:
        raise NotImplementedError("These pages have no words.")

    def images(self, numbers: Sequence[int], max_pixels: int) -> Iterator[Image]:
        return (self.pictures[number - 1] for number in numbers)


def random_colqwen(size: Size, device: str, dtype: torch.dtype) -> tuple[Any, Any]:
    """The real architecture and image processor, with a tokenizer of single bytes."""
    vocabulary = {byte: number for number, byte in enumerate(sorted(ByteLevel.alphabet()))}
    tokenizer = Qwen2Tokenizer(vocab=vocabulary | {"<|endoftext|>": 256}, merges=[])
    tokenizer.add_special_tokens({"additional_special_tokens": SPECIAL})
    limits = {"shortest_edge": 4 * PATCH_PIXELS, "longest_edge": size.patches * PATCH_PIXELS}
    processor = ColQwen2Processor(Qwen2VLImageProcessor(size=limits), tokenizer)
    rope = {"rope_type": "default", "rope_theta": 1e6, "mrope_section": size.mrope_section}
    start, end, image = tokenizer.convert_tokens_to_ids(SPECIAL[2:])
    vlm = Qwen2VLConfig(
        text_config=size.text | {"rope_parameters": rope, "bos_token_id": 256, "eos_token_id": 256},
        vision_config=size.vision,
        vision_start_token_id=start,
        vision_end_token_id=end,
        image_token_id=image,
    )
    torch.manual_seed(0)
    with torch.device(device):
        model = AutoModelForPreTraining.from_config(ColQwen2Config(vlm_config=vlm), dtype=dtype)
    return model.eval(), processor


@torch.inference_mode()
def plain_windows(
    model: Any, processor: Any, windows: Sequence[Sequence[Image]]
) -> list[list[torch.Tensor]]:
    """Each window's pages' patch vectors, from one call of `ColQwen2ForRetrieval`."""
    pixels = processor.image_processor([page for w in windows for page in w], return_tensors="pt")
    grids = pixels["image_grid_thw"]
    lengths = (grids.prod(dim=1) // 4).tolist()
    blocks = (IMAGE.replace("<|image_pad|>", "<|image_pad|>" * length) for length in lengths)
    prompts = [
        processor.visual_prompt_prefix.replace(IMAGE, "".join(next(blocks) for _ in window))
        for window in windows
    ]
    text = processor.tokenizer(prompts, padding=True, return_tensors="pt")
    is_patch = text["input_ids"] == model.config.vlm_config.image_token_id
    positions, _ = model.vlm.get_rope_index(
        text["input_ids"], is_patch.int(), grids, attention_mask=text["attention_mask"]
    )
    values = pixels["pixel_values"].to(model.device).split([4 * length for length in lengths])
    vectors = model(
        **text.to(model.device),
        pixel_values=torch.nn.utils.rnn.pad_sequence(values, batch_first=True),
        image_grid_thw=grids.to(model.device),
        position_ids=positions.to(model.device),
        use_cache=False,
    ).embeddings
    pages = iter(vectors.float().cpu()[is_patch].split(lengths))
    return [[next(pages) for _ in window] for window in windows]
