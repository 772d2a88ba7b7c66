"""Times the router as written, compiled and tuned, each in a CUDA graph."""

import statistics
import time

import router
import torch
import tuned_router

# Together these inputs exceed L2, so each call reads its own from memory.
INPUTS = 16

torch.set_default_device("cuda")
torch.set_grad_enabled(False)
original = router.Model(*router.get_init_inputs())
tuned = tuned_router.Model(*router.get_init_inputs())
tuned.load_state_dict(original.state_dict())
inputs = [router.get_inputs()[0] for _ in range(INPUTS)]
torch.testing.assert_close(tuned(inputs[0])[0], original(inputs[0])[0], rtol=0, atol=0.01)

graphs = {}
for name, model in {"eager": original, "compiled": torch.compile(original), "tuned": tuned}.items():
    model(inputs[0])
    graphs[name] = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graphs[name]):
        for x in inputs:
            model(x)

microseconds: dict[str, list[float]] = {name: [] for name in graphs}
for _ in range(30):
    for name, graph in graphs.items():
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(10):
            graph.replay()
        torch.cuda.synchronize()
        microseconds[name].append(1e6 * (time.perf_counter() - start) / 10 / INPUTS)
for name, times in microseconds.items():
    print(f"{name:<9}{statistics.median(times):5.1f} us")
