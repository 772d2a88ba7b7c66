"""The histogram of each channel's magnitudes, from which a quantiser chooses its scales."""

import torch

BINS = 32
LOWEST_POWER = -20


def magnitude_histogram(x: torch.Tensor) -> torch.Tensor:
    magnitude = x.float().abs().clamp(2.0**LOWEST_POWER, 2.0 ** (LOWEST_POWER + BINS - 1))
    # The mantissa that frexp gives lies from 0.5 to 1, so its exponent is one above the power.
    bins = torch.frexp(magnitude)[1] - 1 - LOWEST_POWER
    counts = torch.zeros(BINS, x.size(1), dtype=torch.int32, device=x.device)
    return counts.scatter_add(0, bins.long(), torch.ones_like(bins))


def get_inputs(tokens: int = 24576, channels: int = 4096) -> list[torch.Tensor]:
    scales = torch.exp(0.5 * torch.randn(channels))
    scales[torch.rand(channels) < 0.01] *= 500
    return [torch.randn(tokens, channels, dtype=torch.bfloat16) * scales.to(torch.bfloat16)]
