"""Check a gradient, Jacobian or Hessian written in code against finite differences."""

from verify.gradient.arrays import InputError
from verify.gradient.check import assert_gradient, check_gradient
from verify.gradient.result import GradientResult

__all__ = ["GradientResult", "InputError", "assert_gradient", "check_gradient"]
