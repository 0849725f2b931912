"""The backward pass of a generated layer, with what its forward pass saved."""

from collections.abc import Callable
from typing import Any

import numpy as np

from derive.runtime.arguments import as_floats


class Pull:
    """Takes the gradient by the output to a dict of those by the inputs. It may be called more than once."""

    def __init__(self, backward: Callable[..., Any], shape: tuple[int, ...], dtype: Any, *saved: Any) -> None:
        self._backward, self._shape, self._dtype, self._saved = backward, shape, dtype, saved

    def __call__(self, upstream: Any = None) -> dict[str, Any]:
        if upstream is None and self._shape:
            raise ValueError(f"the output has shape {self._shape}, so pass the gradient by it")
        _, upstream = as_floats(upstream=1.0 if upstream is None else upstream)
        if upstream.shape != self._shape:
            raise ValueError(
                f"the upstream gradient has shape {upstream.shape}, but the output has {self._shape}"
            )
        return self._backward(np.asarray(upstream, self._dtype)[()], self._dtype, *self._saved)
