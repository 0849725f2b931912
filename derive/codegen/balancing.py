"""The gradient by the logits of a softmax that is saturated.

If adding a number to all the logits changes nothing, their gradient sums to 0. Its entry at a logit that
leads by far is a difference of nearly equal terms, however it is written. Minus the sum of the others is not.
"""

from typing import NamedTuple

from sympy import Add, Expr, Mul, S, exp, log

from derive.codegen import operations as ops
from derive.codegen.context import Context
from derive.codegen.positions import is_inside
from derive.codegen.value import Value
from derive.core.formula import Definition, Formula
from derive.core.nodes import (
    Delta,
    Entry,
    Index,
    Label,
    Largest,
    Node,
    Reduction,
    Total,
    free_indices,
    in_order,
    names,
    parts,
    rename,
    without,
)


class Balanced(Node):
    """`Balanced(gradient, share)` is the gradient, which sums to 0 along the axis of the softmax `share`."""


def balanced(formula: Formula, of: str, wrt: str, gradient: Definition) -> Definition:
    """A derivative whose last variable is `wrt`, in a form that keeps its digits at saturation."""
    variable = formula.entries[wrt]
    indices = gradient.entry.indices[len(gradient.entry.indices) - len(variable.indices) :]
    # p − y is too common to slow down: rounding y would do as much harm, and 1 − p at a label is exact.
    moving = formula.downstream(wrt)
    main = [factor for factor in Mul.make_args(gradient.body) if not moving.isdisjoint(names(factor))]
    has_target = len(main) == 1 and any(moving.isdisjoint(names(term)) for term in Add.make_args(main[0]))
    has_label = any(delta.has(Label) for delta in gradient.body.atoms(Delta))
    if indices == gradient.entry.indices and (has_target or has_label):
        return gradient
    for axis in range(len(indices)):
        shifting = _Shifting(formula, wrt, axis)
        if shifting.change(formula.entries[of]) != _NONE or not (share := shifting.share(indices)):
            continue
        return Definition(gradient.entry, Balanced(gradient.body, share))
    return gradient


def lowered(context: Context, expr: Balanced) -> Value:
    graph, (gradient, share) = context.graph, map(context.value, expr.args)
    softmax, along = context.arithmetic.softmax(share), list(context.arithmetic.runs_along(share))
    term = graph.viewed(gradient.plain)
    if (
        not softmax
        or len(along) != 1
        or not share.axes <= term.axes
        or term.node.is_view
        or not term.node.operands
    ):
        return gradient
    (exponent,) = (factor.args[0] for factor in expr.args[1].args if factor.func is exp)
    logits = Mul(*filter(free_indices, Mul.make_args(exponent)))
    rows, outputs = in_order(share.axes.difference(along)), in_order(term.axes - share.axes)
    arrays = [
        graph.arranged(term, outputs + rows + along),
        graph.arranged(context.plain(logits), rows + along),
        graph.arranged(context.plain(without(exponent, Mul.make_args(logits))), []),
        graph.arranged(softmax.excess, rows),
    ]
    return Value.of(graph.call(ops.BALANCED, arrays, outputs + rows + along))


class _Change(NamedTuple):
    """A value becomes value + `added`, or value · e^`raised`."""

    added: Expr = S.Zero
    raised: Expr = S.Zero


_NONE = _Change()


class _Shifting:
    """What happens to expressions when a number is added to all the entries along one axis of an array."""

    def __init__(self, formula: Formula, name: str, axis: int) -> None:
        self.formula, self.name, self.axis = formula, name, axis
        self.moving = formula.downstream(name)
        self._defined: dict[str, _Change | None] = {}
        self._sums: list[Total] = []  # of exponentials

    def share(self, indices: tuple[Index, ...]) -> Expr | None:
        """A softmax along the axis, if one was met."""
        for total in self._sums:
            own, term = total.open()
            logits = [entry for entry in term.atoms(Entry) if entry.name == self.name]
            if (
                len(logits) == 1
                and logits[0].indices[self.axis] == own
                and {*logits[0].indices} == free_indices(term)
            ):
                letters = dict(zip(logits[0].indices, indices, strict=True))
                return rename(term, letters) / rename(total, letters)
        return None

    def change(self, expr: Expr) -> _Change | None:
        """None if it is not of either kind."""
        if self.moving.isdisjoint(names(expr)):
            return _NONE
        if isinstance(expr, Entry):
            return self._of_entry(expr)
        index, body = expr.open() if isinstance(expr, Reduction) else (None, expr)
        found = [self.change(part) for part in ([body] if index else parts(expr))]
        changes = [change for change in found if change]
        if len(changes) < len(found):
            return None
        if all(change == _NONE for change in changes):
            return _NONE
        added, raised = zip(*changes, strict=True)
        if index and index not in free_indices(added[0] + raised[0]):
            if isinstance(expr, Total) and not added[0]:
                self._sums += [expr] if body.func is exp else []
                return changes[0]
            return changes[0] if isinstance(expr, Largest) else None
        if expr.is_Add:
            return (
                _Change(added=Add(*added))
                if not any(raised)
                else changes[0]
                if len(set(changes)) == 1
                else None
            )
        if expr.is_Mul and not any(added):
            return _Change(raised=Add(*raised))
        if expr.is_Mul and changes.count(_NONE) == len(changes) - 1:
            return _Change(added=Mul(*(shift or part for shift, part in zip(added, expr.args, strict=True))))
        if expr.is_Pow and not added[0] and changes[1] == _NONE:
            return _Change(raised=raised[0] * expr.exp)
        if expr.func is exp and not raised[0]:
            return _Change(raised=added[0])
        return _Change(added=raised[0]) if expr.func is log and not added[0] else None

    def _of_entry(self, entry: Entry) -> _Change | None:
        if entry.name in self.formula.recurrence_of or not all(
            map(is_inside, entry.indices, self.formula.entries[entry.name].shape)
        ):
            return None
        if entry.name == self.name:
            return _Change(
                added=Entry("#shift", *entry.indices[: self.axis], *entry.indices[self.axis + 1 :])
            )
        definition = self.formula.defined[entry.name]
        if entry.name not in self._defined:
            self._defined[entry.name] = self.change(definition.body)
        change, letters = (
            self._defined[entry.name],
            dict(zip(definition.entry.indices, entry.indices, strict=True)),
        )
        return change and _Change(*(rename(part, letters) for part in change))
