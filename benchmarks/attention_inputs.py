"""Records the Q, K and V of a public language model on a text. It needs no GPU.

python3 attention_inputs.py TEXT_FILE OUT.pt [MODEL]
"""

import sys
from pathlib import Path

import torch
from transformers import AttentionInterface, AutoModel, AutoTokenizer

USUAL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
LENGTH, HEADS = 4096, 16


def record_layers(name: str, tokens: torch.Tensor) -> list[torch.Tensor]:
    """Returns each layer's Q, K and V, as [3, heads, length, head size]."""
    layers = []

    def attend(
        _module: torch.nn.Module, *inputs: torch.Tensor, scaling: float, **_: object
    ) -> object:
        q, k, v = inputs[:3]
        k, v = (x.repeat_interleave(q.size(1) // x.size(1), dim=1) for x in (k, v))
        # The stored Q gives the model's own scores at the usual scale.
        q = q * (scaling * q.size(-1) ** 0.5)
        layers.append(torch.cat([q, k, v]).bfloat16())
        attended = torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        return attended.transpose(1, 2), None

    AttentionInterface.register("recording", attend)
    model = AutoModel.from_pretrained(name, attn_implementation="recording", dtype=torch.float32)
    with torch.no_grad():
        model(tokens, use_cache=False)
    return layers


def spread_heads(layers: list[torch.Tensor]) -> torch.Tensor:
    """Takes heads from all depths, and returns them as [3, length, heads, head size]."""
    chosen = [layers[head * (len(layers) - 1) // (HEADS - 1)] for head in range(HEADS)]
    return torch.stack([x[:, head % x.size(1)] for head, x in enumerate(chosen)], dim=2)


def main(text_file: str, out: str, name: str = USUAL_MODEL) -> None:
    text = Path(text_file).read_text(encoding="utf-8")
    tokens = AutoTokenizer.from_pretrained(name)(text, return_tensors="pt").input_ids[:, :LENGTH]
    if tokens.size(1) < LENGTH:
        sys.exit(f"{text_file} has {tokens.size(1)} tokens, and {LENGTH} are needed")
    torch.save(spread_heads(record_layers(name, tokens)), out)


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*sys.argv[1:])
