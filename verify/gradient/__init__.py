"""Check a gradient, Jacobian, Hessian or backward pass written in code against finite differences."""

from verify.gradient.arrays import InputError
from verify.gradient.backward_check import assert_backward, check_backward
from verify.gradient.check import assert_gradient, check_gradient
from verify.gradient.result import GradientResult

__all__ = [
    "GradientResult",
    "InputError",
    "assert_backward",
    "assert_gradient",
    "check_backward",
    "check_gradient",
]
