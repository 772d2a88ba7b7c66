"""The attentive statistics pooling of a speaker encoder, on utterances packed end to end."""

import torch


def attentive_pooling(x: torch.Tensor, logits: torch.Tensor, starts: torch.Tensor) -> torch.Tensor:
    frame = torch.arange(x.size(0), device=x.device)
    weights = (logits.float() - logits.float().amax(0)).exp()
    member = ((starts[:-1, None] <= frame) & (frame < starts[1:, None])).to(weights.dtype)
    total = member @ weights
    mean = member @ (weights * x.float()) / total
    variance = member @ (weights * x.float().square()) / total - mean.square()
    return torch.stack([mean, variance.clamp(min=1e-6).sqrt()], 1).to(x.dtype)


def get_inputs(
    frames: int = 32768, channels: int = 1536, utterances: int = 64
) -> list[torch.Tensor]:
    # The lengths are the quantiles of a log-normal distribution, so every draw has the same work.
    shares = torch.special.ndtri((torch.arange(utterances) + 0.5) / utterances).exp()
    ends = shares[torch.randperm(utterances)].cumsum(0)
    starts = torch.nn.functional.pad((ends / ends[-1] * frames).round(), (1, 0))
    return [
        torch.randn(frames, channels, dtype=torch.bfloat16),
        torch.randn(frames, channels, dtype=torch.bfloat16),
        starts.int(),
    ]
