"""Move numbers between NumPy, PyTorch and JAX, without importing either framework."""

import sys
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]


class InputError(ValueError):
    """The arguments cannot be checked at all, whatever the gradient is."""


def _is_from(library: str, class_name: str, value: Any) -> bool:
    return isinstance(value, getattr(sys.modules.get(library), class_name, ()))


def is_torch(value: Any) -> bool:
    return _is_from("torch", "Tensor", value)


def is_jax(value: Any) -> bool:
    return _is_from("jax", "Array", value)


def to_numpy(value: Any, name: str) -> NDArray[Any]:
    """The numbers in `value`. The result may share its memory."""
    if is_torch(value):
        tensor = value.detach().to_dense()
        return (tensor.float() if _is_bfloat16(tensor) else tensor).numpy(force=True)
    try:
        array = np.asarray(value.toarray() if hasattr(value, "toarray") else value)
    except (ValueError, TypeError) as error:
        raise InputError(f"{name} must be a number or an array of numbers: {error}") from None
    if _is_bfloat16(array):
        return array.astype(np.float32)
    if array.dtype.kind not in "biufc":
        found = f"an array of {array.dtype}" if array.ndim else type(value).__name__
        raise InputError(f"{name} must be a number or an array of numbers, not {found}")
    return array


def holds_numbers(value: Any) -> bool:
    """False for text, functions, random keys and the like."""
    try:
        to_numpy(value, "value")
    except InputError:
        return False
    return True


def is_array(value: Any) -> bool:
    return (isinstance(value, np.ndarray) or is_torch(value) or is_jax(value)) and holds_numbers(value)


def is_inexact(value: Any) -> bool:
    """Whether `value` holds floating-point numbers, real or complex."""
    return holds_numbers(value) and to_numpy(value, "value").dtype.kind in "fc"


def is_no_gradient(value: Any) -> bool:
    """None, or the float0 array that JAX gives as the gradient of integers."""
    return value is None or "float0" in str(getattr(value, "dtype", ""))


def _is_bfloat16(value: Any) -> bool:
    return str(getattr(value, "dtype", "")).endswith("bfloat16")


def epsilon(value: Any) -> float:
    """The relative spacing of the numbers that `value` can hold, and at least that of float64."""
    if _is_bfloat16(value):
        return 2.0**-7
    dtype = to_numpy(value, "value").dtype
    return max(float(np.finfo(dtype).eps) if dtype.kind in "fc" else 0.0, sys.float_info.epsilon)


def like(template: Any, array: NDArray[Any]) -> Any:
    """`array` with the class, device and memory layout of `template`."""
    to_bfloat16 = array.dtype == np.float32 and _is_bfloat16(template)
    if is_torch(template):
        torch = sys.modules["torch"]
        tensor = torch.from_numpy(array).to(template.device)
        tensor = tensor.bfloat16() if to_bfloat16 else tensor
        if template.layout == torch.strided and not template.is_contiguous():
            tensor = torch.empty_like(template, dtype=tensor.dtype).copy_(tensor)
        if isinstance(template, torch.nn.Parameter):
            return torch.nn.Parameter(tensor, template.requires_grad)
        return tensor.requires_grad_(template.requires_grad)
    if to_bfloat16:
        array = array.astype(template.dtype)
    if is_jax(template):
        return sys.modules["jax"].numpy.asarray(array)
    if isinstance(template, np.ndarray) and not (
        type(template) is np.ndarray and template.flags.c_contiguous
    ):
        twin = template.astype(array.dtype)  # an np.matrix multiplies differently, a masked array has a mask
        np.asarray(twin)[...] = array
        return twin
    return array[()] if np.isscalar(template) else array


def copied(value: Any, wide: bool = False) -> Any:
    """A copy of an array; if `wide`, with its floating-point numbers in double precision."""
    array = to_numpy(value, "value")
    widen = wide and array.dtype.kind in "fc"
    return like(value, array.astype(np.result_type(array, np.float64) if widen else array.dtype))


def double_precision_allowed() -> AbstractContextManager[Any]:
    """Outside this context, JAX turns float64 into float32 without a word."""
    for module in ("jax", "jax.experimental"):  # its home in newer and in older releases
        if hasattr(sys.modules.get(module), "enable_x64"):
            return sys.modules[module].enable_x64(True)
    return nullcontext()


def from_reals(template: Any, reals: Floats) -> Any:
    """The inverse of `as_reals`: a new array like `template`, which holds floating-point numbers."""
    array = to_numpy(template, "value")
    values = reals.view(np.complex128) if array.dtype.kind == "c" else reals
    return like(template, values.reshape(array.shape).astype(array.dtype))


def as_reals(array: NDArray[Any]) -> Floats:
    """A flat float64 form of `array`, in which a complex number takes two places."""
    wide = np.complex128 if array.dtype.kind == "c" else np.float64
    return np.ascontiguousarray(array, wide).reshape(-1).view(np.float64)


def dot(first: Floats, second: Floats) -> float:
    # Not BLAS, whose threads cost more to wake than they save, and compete with those of f.
    return float(np.einsum("i,i", first, second))


def norm(values: Floats) -> float:
    """The Euclidean norm, safe where squares would overflow or vanish."""
    largest = float(np.abs(values).max(initial=0.0))
    if not 0 < largest < np.inf:
        return largest
    scaled = values.ravel() / largest
    return largest * dot(scaled, scaled) ** 0.5
