"""False steps that authors write with `=` because they are true enough."""

import re
from collections.abc import Sequence
from itertools import islice

import numpy as np
from sympy import Poly, log

from derive.core.nodes import Entry
from derive.document import unicode_math
from derive.meaning import habits
from derive.meaning.spelling import bare, name_of
from derive.syntax import tree
from derive.syntax.tree import Node
from verify.notes.judging.links import Link
from verify.notes.scoping.forms import calls_in, has_derivative, replaced
from verify.notes.testing.points import Draw
from verify.notes.testing.trial import Trial

_OF_ANGLES = ("sin", "cos", "tan", "arcsin", "arccos", "arctan")
_GROUPED = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_UNITS = {100: "percent", 1e-3: "thousands", 1e3: "thousandths", 180 / np.pi: "degrees"}
_SCALES = 60, 3600, 86400, 1e4, 1e8, *(base**power for base in (1e3, 1024.0) for power in range(1, 6))
_DECIBELS = re.compile(r"(?<![A-Za-z])dB|decibel")
_AN_ESTIMATE = 0.3  # how far off one may be
_OF_ARITHMETIC = (
    tree.Number,
    tree.Add,
    tree.Negate,
    tree.Multiply,
    tree.Fraction,
    tree.Root,
    tree.Group,
    tree.Script,
)
_NEARLY = 2e-3
_INCREMENTS = habits.SMALL_NUMBERS | {"h", "delta", "eta"}


def of_arithmetic(link: Link, trial: Trial, failures: Sequence[Trial]) -> str:
    """Arithmetic that is about more than its numbers. `failures` are under every reading that was tried."""
    if _DECIBELS.search(link.line.chain.members[link.place].latex + link.line.chain.after[:12]) and trial.has(
        log
    ):
        return "its right side may have been turned into decibels"
    in_other_bases = (own for own in failures if ("base of log", None) in own.choices.taken)
    if any(_is_near(own, factor) for own in in_other_bases for factor in (1, *_UNITS)):
        return "roughly true of logarithms to another base"
    if _is_a_value(link.left) and _is_a_value(link.right):
        return "two plain values that differ are no calculation"
    if name_of(link.left) == "pi" and all(abs(row.left - row.right) > 1 for row in trial.first_rows):
        return "its π may be a name, such as that of a profit"
    if _goes_on_from_the_left(link):
        return "the right side goes on calculating with the value of the left"
    parts = tree.walk(link.left) + tree.walk(link.right)
    numbers = [part.text for part in parts if isinstance(part, tree.Number)]
    if any(name_of(part) in _OF_ANGLES for part in parts) and any(float(text) > 10 for text in numbers):
        return "false in radians, but its angles may be in degrees"
    grouped: dict[Node, Node] = {
        part: tree.Number(part.text.replace(".", ""))
        for part in parts
        if isinstance(part, tree.Number) and _GROUPED.fullmatch(part.text)
    }
    if (
        grouped
        and link.examination(replaced(link.left, grouped), replaced(link.right, grouped)).glance().success
    ):
        return "true if its dots mark thousands"
    if _is_a_shape(link.right) and any(map(_is_a_shape, tree.walk(link.left))):
        return "its products may be shapes"
    if not isinstance(link.right, tree.Number):
        return ""
    for factor, unit in _UNITS.items():
        if _is_near(trial, factor):
            return f"true if the right side is in {unit}"
    if link.line.chain.after[:1].isalpha() and any(
        _is_near(trial, scale**power) for scale in _SCALES for power in (1, -1)
    ):
        return "true if the right side is in the unit that follows it"
    is_cut_off = all(0 <= row.left - row.right < 1 and row.right > 9 for row in trial.first_rows)
    return "true if the fraction is cut off" if trial.right.is_Integer and is_cut_off else ""


def _is_near(trial: Trial, factor: float) -> bool:
    return all(abs(factor * row.left - row.right) < 0.01 * abs(row.right) for row in trial.first_rows)


def _is_a_value(node: Node) -> bool:
    return all(isinstance(part, tree.Number | tree.Negate | tree.Matrix) for part in tree.walk(node))


def _is_a_shape(node: Node) -> bool:
    product = node.body if isinstance(node, tree.Group) else node
    return (
        isinstance(product, tree.Multiply)
        and product.operators[0] == "times"
        and all(getattr(part, "text", "").isdigit() for part in product.operands[:2])
    )


def _goes_on_from_the_left(link: Link) -> bool:
    """`3 + 5 + 10 = 18 / 3 = 6`"""
    is_a_calculation = (
        isinstance(link.right, tree.Add | tree.Multiply | tree.Fraction) and link.following is not None
    )
    first = tree.children(link.right)[0] if is_a_calculation else None
    return isinstance(first, tree.Number) and bool(link.examination(link.left, first).glance().success)


def roughly(link: Link, trial: Trial, is_slip: bool, is_in_a_part: bool) -> str:
    """To the digits of a rough figure, to some order in a small number, or up to a constant."""
    if link.examination(link.left, link.right).holds_roughly(trial):
        return "true only roughly"
    is_a_difference = has_derivative(link.left) and len(calls_in(link.right)) > 1 and not trial.formula.inputs
    if (is_a_difference or link.line.chain.members[link.place].relation == "approx") and _is_an_estimate(
        link, trial
    ):
        return "it may be an estimate, and no rounded value"
    if link.line.chain.members[link.start].relation in ("propto", "approx", "sim") and not is_in_a_part:
        return "the chain is no equality from its start, and may go on in that way"
    if is_slip or isinstance(link.right, tree.Number):
        return ""
    rows = [*trial.first_rows, *trial.other_rows]
    is_near = max(abs(row.left - row.right) for row in rows) < _NEARLY * max(abs(row.left) for row in rows)
    if is_near and not (link.role == "derivative" and any(map(_is_tiny, tree.walk(link.right)))):
        return "true only approximately"
    if link.role == "derivative":
        return ""
    inputs = [trial.formula.inputs[name] for name in sorted(trial.inputs_of(trial.left))]
    for small in (entry for entry in inputs if not entry.shape and _is_its_series(trial, entry)):
        return f"true only for small {unicode_math(small.name)}"
    return "true up to an added constant" if link.role == "link" and _drops_a_constant(trial) else ""


def _is_tiny(node: Node) -> bool:
    """`10^{-9}`. Who writes it has not rounded it away."""
    return (
        isinstance(node, tree.Script) and node.base == tree.Number("10") and isinstance(node.sup, tree.Negate)
    )


def _is_an_estimate(link: Link, trial: Trial) -> bool:
    """√5 ≈ 2 + ¼ and sin 0.5 ≈ 0.500. Plain arithmetic is only ever rounded."""
    is_plain = all(isinstance(part, _OF_ARITHMETIC) for part in tree.walk(link.left))
    is_near = all(abs(row.left - row.right) < _AN_ESTIMATE * abs(row.left) for row in trial.first_rows)
    is_a_formula = sum(isinstance(part, tree.Number) for part in tree.walk(link.right)) > 1
    return (is_near and not is_plain) or (is_a_formula and (is_near or not is_plain))


def _is_its_series(trial: Trial, small: Entry) -> bool:
    """Whether the right side is the start of the left side's power series in this number."""
    if not (trial.right.has(small) and trial.right.is_polynomial(small)) or trial.gaps:
        return False
    is_an_increment = bare(small.name) in _INCREMENTS or "Delta" in small.name
    if trial.left.has(small) and trial.left.is_polynomial(small) and not is_an_increment:
        return False
    gaps = []
    for size in 1e-3, 1e-4:
        rows = next(trial.positive_rows({small.name: lambda x, _, size=size: np.full_like(x, size)}), ())  # type: ignore[misc]
        gaps.append(max((abs(row.left - row.right) for row in rows), default=0))
    return bool(gaps[1] < gaps[0] / 10 ** (Poly(trial.right, small).degree() + 0.5))


def _drops_a_constant(trial: Trial) -> bool:
    """Whether a log-likelihood has lost terms that change with nothing but the number of examples."""
    if not trial.has(log) or len(trial.right.as_ordered_terms()) >= len(trial.left.as_ordered_terms()):
        return False
    counts = {name: lambda x, _: np.full_like(x, 2) for name in trial.formula.inputs.keys() & habits.COUNTS}
    draw = Draw(0.2, 0.9, (2,), shapers=counts)
    gaps = [row.left - row.right for seed in range(3) for row in islice(trial.rows_at(draw, seed), 1)]
    return len(gaps) == 3 and max(gaps) - min(gaps) < 1e-9
