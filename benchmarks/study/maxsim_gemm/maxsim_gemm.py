"""The MaxSim score of every query against every document, as in late-interaction retrieval."""

import torch

queries = 128
query_length = 32
document_length = 176
width = 128


def maxsim_gemm(q: torch.Tensor, d: torch.Tensor) -> torch.Tensor:
    similarities = q.flatten(0, 1) @ d.flatten(0, 1).t()
    by_pair = similarities.view(q.size(0), q.size(1), d.size(0), d.size(1))
    return by_pair.amax(3).float().sum(1)


def get_inputs(documents: int = 768) -> list[torch.Tensor]:
    q = torch.randn(queries, query_length, width)
    d = torch.randn(documents, document_length, width)
    return [torch.nn.functional.normalize(tokens, dim=-1).bfloat16() for tokens in (q, d)]
