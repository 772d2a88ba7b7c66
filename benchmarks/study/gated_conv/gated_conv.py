"""The gated short convolution of a hybrid language model, on documents packed end to end."""

import torch

TAPS = 4


def gated_conv(
    projected: torch.Tensor, weight: torch.Tensor, positions: torch.Tensor
) -> torch.Tensor:
    gate_in, gate_out, x = projected.float().unbind(1)
    padded = torch.nn.functional.pad(gate_in * x, (0, 0, TAPS - 1, 0))
    total = torch.zeros_like(x)
    for lag in range(TAPS):
        earlier = padded[TAPS - 1 - lag : padded.size(0) - lag]
        total = total + torch.where(positions[:, None] >= lag, earlier, 0.0) * weight[lag].float()
    return (gate_out * total).to(projected.dtype)


def get_inputs(tokens: int = 16384, channels: int = 2048) -> list[torch.Tensor]:
    index = torch.arange(tokens)
    starts = torch.where(torch.rand(tokens) < 1 / 200, index, 0)
    return [
        torch.randn(tokens, 3, channels, dtype=torch.bfloat16),
        torch.randn(TAPS, channels, dtype=torch.bfloat16),
        (index - starts.cummax(0).values).int(),
    ]
