"""Merges a low-rank adapter into a weight matrix, and rescales the columns as DoRA does."""

import torch

rank = 64


def low_rank_update(
    w: torch.Tensor, u: torch.Tensor, v: torch.Tensor, scales: torch.Tensor
) -> torch.Tensor:
    return (w + u @ v.t()) * scales


def get_inputs(rows: int = 8192, columns: int = 8192) -> list[torch.Tensor]:
    w = torch.randn(rows, columns, dtype=torch.bfloat16)
    u = torch.randn(rows, rank, dtype=torch.bfloat16)
    v = (torch.randn(columns, rank) * rank**-0.5).bfloat16()
    return [w, u, v, (0.5 + torch.rand(columns)).bfloat16()]
