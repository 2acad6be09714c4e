"""Qwen2-VL's vision tower, run on transformers' own weights with less traffic through memory.

The tower is most of a page's cost. transformers attends page by page, and spends about as long on
float32 rotations and activations as on the products. This computes the same function.
"""

from typing import Any

import torch
from torch.nn.functional import linear, silu
from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS

ROTARY_BASE = 10_000
# quick_gelu(x) = silu(1.702·x) / 1.702, which is one pass over the widest tensor instead of three.
QUICK_GELU = 1.702


def vision_features(tower: Any, pixels: torch.Tensor, rows: int, columns: int) -> torch.Tensor:
    """Pages of one size, which therefore need no padding and no mask.

    Args:
        pixels: (pages, tiles, values) from the image processor. A square of tiles makes a patch.
        rows, columns: of patches.

    Returns:
        (pages, rows × columns, the language model's width)
    """
    # The convolution's stride equals its kernel, so it is a plain product, which is much faster.
    x = linear(pixels, tower.patch_embed.proj.weight.flatten(1))
    head_size = x.shape[-1] // tower.config.num_heads
    angles = _angles(rows, columns, tower.spatial_merge_size, head_size, x.device)[:, None, None]
    cos, sin = angles.cos().to(x.dtype), angles.sin().to(x.dtype)
    for block in tower.blocks:
        x = x + _attend(block.attn, block.norm1(x), cos, sin)
        x = x.add(_feed_forward(block.mlp, block.norm2(x)), alpha=1 / QUICK_GELU)
    return tower.merger(x).unflatten(0, (len(pixels), -1))


def _angles(
    rows: int, columns: int, side: int, head_size: int, device: torch.device
) -> torch.Tensor:
    """(tiles, head_size / 2): half turn with a tile's row and half with its column."""
    row, column, down, across = torch.meshgrid(
        *(torch.arange(size, device=device) for size in (rows, columns, side, side)), indexing="ij"
    )
    places = torch.stack([row * side + down, column * side + across], dim=-1).view(-1, 2, 1)
    half = head_size // 2
    return (places / ROTARY_BASE ** (torch.arange(0, half, 2, device=device) / half)).flatten(1)


def _attend(attention: Any, x: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor) -> torch.Tensor:
    packed = attention.qkv(x).unflatten(-1, (3, attention.num_heads, -1))
    first, second = packed[:, :, :2].chunk(2, dim=-1)
    turned = (packed[:, :, :2].unflatten(-1, (2, -1)) * cos.unsqueeze(-2)).flatten(-2)
    half = first.shape[-1]
    turned[..., :half].addcmul_(second, sin, value=-1)
    turned[..., half:].addcmul_(first, sin)
    query, key, value = (part.transpose(1, 2) for part in (*turned.unbind(2), packed[:, :, 2]))
    kernel = ALL_ATTENTION_FUNCTIONS[attention.config._attn_implementation]
    mixed, _ = kernel(
        attention, query, key, value, None, scaling=attention.scaling, is_causal=False
    )
    return attention.proj(mixed.flatten(2))


def _feed_forward(mlp: Any, x: torch.Tensor) -> torch.Tensor:
    """`QUICK_GELU` times the block's output."""
    wide = linear(x * QUICK_GELU, mlp.fc1.weight, mlp.fc1.bias * QUICK_GELU)
    return linear(silu(wide, inplace=True), mlp.fc2.weight, mlp.fc2.bias * QUICK_GELU)
