"""Two public architectures with random weights, as programs for `profile` and `optimize`."""

import argparse
import collections
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from transformers import (
    ConvNextConfig,
    ConvNextForImageClassification,
    LlamaConfig,
    LlamaForCausalLM,
    StaticCache,
)

DEVICE = "cuda"
WARM_UP_STEPS = 5
STEPS = 30
COMPILE_MODES = {"compiled": "default", "graphs": "reduce-overhead"}

Step = Callable[[], None]


def in_mode(model: torch.nn.Module, mode: str) -> Callable[..., Any]:
    return model if mode == "eager" else torch.compile(model, mode=COMPILE_MODES[mode])


def decode(mode: str) -> Step:
    """The widths are TinyLlama 1.1B's, with 8 of its 22 layers."""
    batch, cached_tokens = 8, 1024
    config = LlamaConfig(
        vocab_size=32000,
        hidden_size=2048,
        intermediate_size=5632,
        num_hidden_layers=8,
        num_attention_heads=32,
        num_key_value_heads=4,
    )
    with torch.device(DEVICE):
        model = LlamaForCausalLM(config).to(torch.bfloat16).eval().requires_grad_(False)
        cache = StaticCache(config=config, max_cache_len=cached_tokens + WARM_UP_STEPS + STEPS)
        prompt = torch.randint(config.vocab_size, (batch, cached_tokens))
        model(prompt, past_key_values=cache, cache_position=torch.arange(cached_tokens))
        tokens, position = prompt[:, -1:].clone(), torch.tensor([cached_tokens])
    forward = in_mode(model, mode)

    def step() -> None:
        logits = forward(tokens, past_key_values=cache, cache_position=position).logits
        tokens.copy_(logits.argmax(dim=-1))
        position.add_(1)

    return step


def train(mode: str) -> Step:
    """This is ConvNeXt-T. On an H200, `cudnn.benchmark` chooses the same kernels as the default."""
    batch, classes = 64, 1000
    with torch.device(DEVICE):
        model = ConvNextForImageClassification(ConvNextConfig(num_labels=classes)).train()
        images, labels = torch.randn(batch, 3, 224, 224), torch.randint(classes, (batch,))
    model.to(memory_format=torch.channels_last)
    images = images.contiguous(memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)
    forward = in_mode(model, mode)

    def step() -> None:
        with torch.autocast(DEVICE, torch.bfloat16):
            loss = forward(images, labels=labels).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    return step


def write_kernel_times(step: Step, file: Path) -> None:
    """Writes each kernel's microseconds in one step, as PyTorch's profiler sees them."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        for _ in range(STEPS):
            step()
        torch.cuda.synchronize()
    profiler.export_chrome_trace(str(file))
    times: dict[str, float] = collections.defaultdict(float)
    for event in json.loads(file.read_text())["traceEvents"]:
        if event.get("cat") == "kernel":
            times[event["name"]] += event["dur"] / STEPS
    file.write_text(json.dumps(times))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", choices=["decode", "train"])
    parser.add_argument("mode", choices=["eager", *COMPILE_MODES])
    parser.add_argument("--kernel-times", type=Path, help="a file for PyTorch's profiler")
    options = parser.parse_args()
    torch.manual_seed(0)
    step = {"decode": decode, "train": train}[options.work](options.mode)
    for _ in range(WARM_UP_STEPS):
        step()
    if options.kernel_times:
        write_kernel_times(step, options.kernel_times)
        return
    for _ in range(STEPS):
        step()
    torch.cuda.synchronize()


if __name__ == "__main__":
    main()
