"""A decoding step's linear layer, with 4-bit weights and a scale for each group of 128."""

import torch

tokens = 16
width = 8192

GROUP = 128


def int4_weight_gemm(x: torch.Tensor, packed: torch.Tensor, scales: torch.Tensor) -> torch.Tensor:
    """A word holds eight weights plus 8: the even ones in its low half, and the odd ones above."""
    place = torch.arange(8, dtype=torch.int32, device=x.device)
    levels = ((packed[:, :, None] >> (place // 2 * 4 + place % 2 * 16)) & 15) - 8
    weights = levels.view(packed.size(0), -1, GROUP).to(scales.dtype) * scales.t()[:, :, None]
    return x @ weights.flatten(1).t()


def get_inputs(outputs: int = 32768) -> list[torch.Tensor]:
    x = torch.randn(tokens, width, dtype=torch.float16)
    packed = torch.randint(-(2**31), 2**31 - 1, (outputs, width // 8), dtype=torch.int32)
    scales = ((0.5 + torch.rand(width // GROUP, outputs)) / 256).half()
    return [x, packed, scales]
