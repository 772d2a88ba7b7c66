"""A small Llama with random weights. `llama_step.py train|decode [STEPS]` prints a checksum.

The checksum is the same in every run on one GPU, so it shows whether a tracer changed a result.
"""

import hashlib
import os
import sys
from collections.abc import Iterable, Iterator

# cuBLAS reads this when it starts, and is not deterministic without it.
os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")

import torch
import torch.utils.deterministic
from transformers import LlamaConfig, LlamaForCausalLM

VOCABULARY = 8192
BATCH = 4
TOKENS = 512
DEFAULT_STEPS = 3


def make_model() -> torch.nn.Module:
    config = LlamaConfig(
        vocab_size=VOCABULARY,
        hidden_size=512,
        intermediate_size=1408,
        num_hidden_layers=2,
        num_attention_heads=8,
        num_key_value_heads=4,
        max_position_embeddings=2 * TOKENS,
    )
    return LlamaForCausalLM(config).to("cuda", torch.bfloat16)


def random_tokens() -> torch.Tensor:
    return torch.randint(VOCABULARY, (BATCH, TOKENS)).cuda()


def train(steps: int) -> Iterator[torch.Tensor]:
    """Yields each step's loss, and then the trained weights."""
    model = make_model().train()
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
    for _ in range(steps):
        tokens = random_tokens()
        loss = model(input_ids=tokens, labels=tokens).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        yield loss
    yield from model.parameters()


def decode(steps: int) -> Iterator[torch.Tensor]:
    """Yields the logits of the prompt's last token, and then those of each greedy step."""
    model = make_model().eval()
    tokens, cache = random_tokens(), None
    with torch.no_grad():
        for _ in range(steps + 1):
            output = model(input_ids=tokens, past_key_values=cache, use_cache=True)
            logits, cache = output.logits[:, -1], output.past_key_values
            tokens = logits.argmax(dim=-1, keepdim=True)
            yield logits


def checksum(tensors: Iterable[torch.Tensor]) -> str:
    digest = hashlib.sha256()
    for tensor in tensors:
        digest.update(tensor.detach().cpu().contiguous().view(-1).view(torch.uint8).numpy())
    return digest.hexdigest()


def main() -> None:
    modes = {"train": train, "decode": decode}
    mode, *rest = sys.argv[1:] or [""]
    if mode not in modes or len(rest) > 1 or not all(word.isdigit() for word in rest):
        sys.exit("usage: llama_step.py train|decode [STEPS]")
    torch.manual_seed(1)
    torch.use_deterministic_algorithms(True)
    # Otherwise PyTorch would fill each new tensor, which an ordinary step does not do.
    torch.utils.deterministic.fill_uninitialized_memory = False
    print("checksum", checksum(modes[mode](int(rest[0]) if rest else DEFAULT_STEPS)), flush=True)


if __name__ == "__main__":
    main()
