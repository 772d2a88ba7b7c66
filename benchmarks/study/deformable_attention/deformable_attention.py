"""The sampling step of a Deformable DETR encoder layer, with queries at the pixels of its maps.

The maps are square, each half as wide as the last, and lie end to end in `value`. A centre is (x,
y) from -1 to 1 across the image, and an offset is in pixels of its own map.
"""

import math

import torch

HEADS = 8
HEAD_WIDTH = 32
POINTS = 4
SIDES = (72, 36, 18, 9)


def deformable_attention(
    value: torch.Tensor, centres: torch.Tensor, offsets: torch.Tensor, logits: torch.Tensor
) -> torch.Tensor:
    batch, _, queries, _ = logits.shape
    weights = logits.float().softmax(-1).reshape(batch * HEADS, 1, queries, len(SIDES), POINTS)
    maps = value.float().flatten(0, 1).split([side * side for side in SIDES], dim=1)
    parts = []
    for level, side in enumerate(SIDES):
        image = maps[level].transpose(1, 2).unflatten(2, (side, side))
        grid = centres[:, None, :, None] + offsets[:, :, :, level].float() * (2 / side)
        samples = torch.nn.functional.grid_sample(image, grid.flatten(0, 1), align_corners=False)
        parts.append((samples * weights[:, :, :, level]).sum(-1))
    total = torch.stack(parts).sum(0).reshape(batch, HEADS * HEAD_WIDTH, queries)
    return total.transpose(1, 2).contiguous().to(value.dtype)


def get_inputs(batch: int = 8, queries: int = 6885) -> list[torch.Tensor]:
    axes = [(2 * torch.arange(side) + 1) / side - 1 for side in SIDES]
    pixels = torch.cat([torch.cartesian_prod(axis, axis).flip(1) for axis in axes])
    centres = pixels[torch.arange(queries) * pixels.size(0) // queries]
    # As in the model at initialisation, each head looks one way, and its points lie ever further.
    angles = torch.arange(HEADS) * (2 * math.pi / HEADS)
    directions = torch.stack([angles.cos(), angles.sin()], -1)
    means = directions[:, None, None, None] * torch.arange(1, POINTS + 1)[:, None]
    offsets = means + 0.5 * torch.randn(batch, HEADS, queries, len(SIDES), POINTS, 2)
    return [
        torch.randn(batch, HEADS, pixels.size(0), HEAD_WIDTH, dtype=torch.bfloat16),
        centres + 0.002 * torch.randn(batch, queries, 2),
        offsets.to(torch.bfloat16),
        torch.randn(batch, HEADS, queries, len(SIDES) * POINTS, dtype=torch.bfloat16),
    ]
