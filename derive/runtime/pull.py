"""The backward pass of a generated layer, with what its forward pass saved."""

from collections.abc import Callable
from typing import Any

import numpy as np

from derive.runtime.arguments import as_floats


class Pull:
    """Takes the gradient by the output to a dict of those by the inputs. It may be called more than once."""

    __slots__ = "_backward", "_dtype", "_saved", "_shape"

    def __init__(self, backward: Callable[..., Any], shape: tuple[int, ...], dtype: Any, *saved: Any) -> None:
        self._backward, self._shape, self._dtype, self._saved = backward, shape, dtype, saved

    def __call__(self, upstream: Any = None) -> dict[str, Any]:
        if upstream is None and not self._shape:
            upstream = self._dtype(1)
        elif (
            type(upstream) is not np.ndarray or upstream.shape != self._shape or upstream.dtype != self._dtype
        ):
            upstream = self._converted(upstream)
        return self._backward(upstream if self._shape else upstream[()], self._dtype, *self._saved)

    def _converted(self, upstream: Any) -> Any:
        if upstream is None:
            raise ValueError(f"the output has shape {self._shape}, so pass the gradient by it")
        _, upstream = as_floats(upstream=upstream)
        if upstream.shape != self._shape:
            raise ValueError(
                f"the upstream gradient has shape {upstream.shape}, but the output has {self._shape}"
            )
        return np.asarray(upstream, self._dtype)


def scaled(upstream: Any, _: Any, names: tuple[str, ...], *gradients: Any) -> dict[str, Any]:
    """The backward pass of a loss whose gradients are known. An upstream gradient of 0 wins over them."""
    if upstream == 1:
        return dict(zip(names, [unit.copy("K") for unit in gradients], strict=True))
    with np.errstate(all="ignore"):
        results = [upstream * (unit if upstream else np.zeros_like(unit)) for unit in gradients]
    return dict(zip(names, results, strict=True))
