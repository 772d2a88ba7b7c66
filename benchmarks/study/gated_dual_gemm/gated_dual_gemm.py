"""The two products of a SwiGLU layer that read its input, and the gate between them."""

import torch

width = 2048
hidden = 1408


def gated_dual_gemm(x: torch.Tensor, gate: torch.Tensor, up: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.silu(x @ gate.t()) * (x @ up.t())


def get_inputs(tokens: int = 16384) -> list[torch.Tensor]:
    x = torch.randn(tokens, width, dtype=torch.bfloat16)
    gate, up = ((torch.randn(hidden, width) * width**-0.5).bfloat16() for _ in range(2))
    return [x, gate, up]
