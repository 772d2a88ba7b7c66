"""Metrics for the scripted worker's traces. Their figures exist only in tests."""

MEGABYTE = 10**6


def copy_metrics(*more_instructions):
    """A kernel that copies 100 MB in 100 us, on a GPU that could do it in 50."""
    loads = 100 * MEGABYTE // 512
    instructions = [("LDG.E.128", "global_load"), ("STG.E.128", "global_store"), *more_instructions]
    stream = {f"{kind}_microseconds": 50 for kind in ("read", "copy", "write")}
    touched = {"read": 100 * MEGABYTE, "written": 100 * MEGABYTE, "atomic": 0}

    def row(index, opcode, kind):
        code = [16 * index, opcode, kind, -1, 0, 1, 16, 0, 0, False, False, False, True]
        counts = [loads, 32 * loads, 32 * loads, 16 * loads, 4 * loads]
        return code + (counts if kind.startswith("global") else [1, 32, 0, 0, 0])

    return {
        "peaks": {
            "launch_microseconds": 2,
            "streams": [stream | {"bytes": 200 * MEGABYTE}],
            "l2_bytes": 50 * MEGABYTE,
            "l2_bytes_per_second": 8e12,
            "fp32_flops_per_second": 6e13,
            "fp64_flops_per_second": 3e13,
            "special_operations_per_second": 4e12,
            "tensor_flops_per_second": 1e18,
            "sm_megahertz": 1900,
        },
        "occupancy": {
            "sms": 132,
            "most_warps": 64,
            "blocks": 8,
            "cap": "warps",
            "registers": 32,
            "shared_bytes": 0,
            "local_bytes": 0,
        },
        "microseconds": 100,
        "left_out": 0,
        "touched": touched,
        "necessary": touched,
        "tensor_map_bytes": 0,
        "experiments": [],
        "instructions": [row(index, *each) for index, each in enumerate(instructions)],
        "lines": [],
    }
