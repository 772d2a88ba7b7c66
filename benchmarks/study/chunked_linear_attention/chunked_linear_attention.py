"""Linear attention with RetNet's decay for each head, and Mamba-2's shared queries and keys."""

import torch

heads = 16
head_size = 128

CHUNK = 64


def chunked_linear_attention(
    q: torch.Tensor, k: torch.Tensor, v: torch.Tensor, log_decay: torch.Tensor
) -> torch.Tensor:
    """out[b, i, h] sums exp(log_decay[h] (i - j)) (q[b, i] . k[b, j]) v[b, j, h] over j <= i."""

    def decay(distance: torch.Tensor) -> torch.Tensor:
        factors = torch.exp(distance.clamp(min=0)[..., None] * log_decay)
        return (factors * (distance >= 0)[..., None]).to(v.dtype)

    q, k, v = (tensor.unflatten(1, (-1, CHUNK)) for tensor in (q, k, v))
    place = torch.arange(CHUNK, device=v.device)
    chunk = torch.arange(v.size(1), device=v.device)

    weights = (q @ k.transpose(2, 3))[..., None] * decay(place[:, None] - place)
    within = torch.einsum("bcijh,bcjhe->bcihe", weights, v)
    updates = torch.einsum("bcjd,bcjhe->bchde", k, v * decay(CHUNK - 1 - place)[..., None])
    states = torch.einsum("cph,bphde->bchde", decay((chunk[:, None] - chunk - 1) * CHUNK), updates)
    earlier = torch.einsum("bcid,bchde->bcihe", q, states) * decay(place + 1)[..., None]
    return (within + earlier).flatten(1, 2).contiguous()


def get_inputs(batch: int = 8, length: int = 4096) -> list[torch.Tensor]:
    q = (torch.randn(batch, length, head_size) * head_size**-0.5).bfloat16()
    k = torch.randn(batch, length, head_size, dtype=torch.bfloat16)
    v = torch.randn(batch, length, heads, head_size, dtype=torch.bfloat16)
    return [q, k, v, -torch.logspace(-1, -3, heads) * (0.5 + torch.rand(heads))]
