"""Finds how much memory a call's new tensors take at once. It works on the meta device too."""

import contextlib
import weakref
from collections.abc import Callable
from typing import Any

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves


def _storages_in(tree: object) -> dict[int, torch.UntypedStorage]:
    tensors = (x for x in tree_leaves(tree) if isinstance(x, torch.Tensor))
    storages = [x.untyped_storage() for x in tensors if x.layout == torch.strided]
    return {id(each): each for each in storages}


class MemoryWatch(TorchFunctionMode):
    """It does not see what an operator allocates and frees within itself."""

    def __init__(self) -> None:
        super().__init__()
        self.peak_bytes = 0
        self._live: weakref.WeakSet[torch.UntypedStorage] = weakref.WeakSet()

    def __torch_function__(
        self,
        function: Callable[..., Any],
        types: object,
        arguments: tuple[Any, ...] = (),
        options: dict[str, Any] | None = None,
    ) -> Any:  # noqa: ANN401
        result = function(*arguments, **(options or {}))
        # Under torch.func, a tensor has no storage.
        with contextlib.suppress(NotImplementedError):
            given = _storages_in((arguments, options))
            self._live.update(x for key, x in _storages_in(result).items() if key not in given)
        self.peak_bytes = max(self.peak_bytes, sum(each.nbytes() for each in self._live))
        return result
