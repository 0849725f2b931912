"""The precision in which a backward pass is judged: float64 if it does the same there, or else its own."""

from dataclasses import replace

import numpy as np

from verify.gradient.arrays import double_precision_allowed, norm
from verify.gradient.check import WIDEST_MARGIN, decide, rounding_margin
from verify.gradient.layer_under_test import LayerUnderTest, Upstream
from verify.gradient.problem import Problem
from verify.gradient.result import GradientResult
from verify.gradient.ruling_out import FLOAT32_EPSILON

SHARP_ENOUGH = 1e-3


def check_upstream(layer: LayerUnderTest, upstream: Upstream, rng: np.random.Generator) -> GradientResult:
    narrow = layer.problem(upstream)
    wide = _widened(layer, upstream) if narrow.bits < 64 else None
    if wide is None:
        return decide(narrow, rng)
    if _agree(narrow, wide, rounding_margin(narrow)):
        in_float64 = _decide_in_float64(narrow, wide, rng)
        return decide(narrow, rng) if in_float64 is None else in_float64
    result = decide(narrow, rng)
    # In a large network some ReLU falls on the other side in float64, which is more than rounding.
    if _is_blunt(result) and _agree(narrow, wide, WIDEST_MARGIN):
        return _sharper(result, _decide_in_float64(narrow, wide, rng))
    return result


def _is_blunt(result: GradientResult) -> bool:
    return result.verdict == "inconclusive" or (bool(result) and SHARP_ENOUGH < result.sensitivity < np.inf)


def _sharper(first: GradientResult, second: GradientResult | None) -> GradientResult:
    if second is None or second.verdict == "inconclusive":
        return first
    return first if first and second and first.sensitivity <= second.sensitivity else second


def _widened(layer: LayerUnderTest, upstream: Upstream) -> Problem | None:
    try:
        with double_precision_allowed():
            return layer.problem(upstream, wide=True, input_epsilon=FLOAT32_EPSILON)
    except Exception:  # It was never promised to work on another dtype.
        return None


def _agree(narrow: Problem, wide: Problem, margin: float) -> bool:
    """Whether each array has the same gradient in both, to `margin` or to the rounding of the whole."""
    gap, rounding = wide.derivative - narrow.derivative, 4 * narrow.epsilon * norm(wide.derivative)
    spans = (parameter.span for parameter in narrow.parameters.all)
    return all(norm(gap[:, span]) <= margin * norm(wide.derivative[:, span]) + rounding for span in spans)


def _decide_in_float64(narrow: Problem, wide: Problem, rng: np.random.Generator) -> GradientResult | None:
    """The verdict on `wide`, as far as it holds for `narrow`. None if there is none."""
    with double_precision_allowed():
        # Steps of float32's size come first, since the layer may well cast to it inside.
        result = decide(wide, rng)
        if _is_blunt(result):  # among many ReLUs, even those cross some kinks
            wide.allow_finest_steps()
            wide.evaluations = 0  # a new budget
            finer = decide(wide, rng)
            # Fine steps leave a wide margin, unless they met rounding that is hidden inside the layer.
            if not (finer.verdict == "wrong" and finer.error < 10 * finer.tolerance):
                result = _sharper(result, finer)
    if result.verdict == "inconclusive":
        return None
    size, gap = norm(wide.derivative), norm(wide.derivative - narrow.derivative)
    note = f"checked in float64, where the backward pass is the same to {gap / (size or 1.0):.1g}"
    result = replace(result, notes=(*result.notes, note))
    if result:
        return replace(
            result,
            sensitivity=result.sensitivity + gap / (size or 1.0),
            absolute_sensitivity=result.absolute_sensitivity + gap,
        )
    if narrow.bits < 32 and result.error <= WIDEST_MARGIN and not result.cause:
        reason = f"{result.reason}, but by no more than half precision could explain. Check it in float32"
        return replace(result, verdict="inconclusive", reason=reason)
    return result
