"""The selective scan of a Mamba layer, on the 256 patches of each image in a batch."""

import torch

LENGTH = 256
STATES = 16


def recurrence(decay: torch.Tensor, drive: torch.Tensor) -> torch.Tensor:
    """Solves h[t] = decay[t] * h[t - 1] + drive[t] along axis 1, whose size is a power of two."""
    if drive.size(1) == 1:
        return drive
    decay_even, decay_odd = decay[:, 0::2], decay[:, 1::2]
    drive_even, drive_odd = drive[:, 0::2], drive[:, 1::2]
    odd = recurrence(decay_odd * decay_even, decay_odd * drive_even + drive_odd)
    before = torch.nn.functional.pad(odd[:, :-1], (0, 0, 0, 0, 1, 0))
    return torch.stack([decay_even * before + drive_even, odd], 2).flatten(1, 2)


def selective_scan(
    x: torch.Tensor,
    delta: torch.Tensor,
    gate: torch.Tensor,
    b_and_c: torch.Tensor,
    log_rates: torch.Tensor,
    skip: torch.Tensor,
) -> torch.Tensor:
    step = torch.nn.functional.softplus(delta.float())
    b, c = b_and_c.float()[:, :, None].chunk(2, dim=-1)
    decay = torch.exp(-step[..., None] * log_rates.exp())
    state = recurrence(decay, (step * x.float())[..., None] * b)
    y = (state * c).sum(-1) + skip * x.float()
    return (y * torch.nn.functional.silu(gate.float())).to(x.dtype)


def get_inputs(batch: int = 32, channels: int = 1536) -> list[torch.Tensor]:
    return [
        torch.randn(batch, LENGTH, channels, dtype=torch.bfloat16),
        torch.randn(batch, LENGTH, channels, dtype=torch.bfloat16) - 2,
        torch.randn(batch, LENGTH, channels, dtype=torch.bfloat16),
        torch.randn(batch, LENGTH, 2 * STATES, dtype=torch.bfloat16),
        torch.randn(channels, STATES),
        torch.randn(channels),
    ]
