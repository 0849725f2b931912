"""The gradient by the logits of a softmax that is saturated.

If adding a number to all the logits changes nothing, their gradient sums to 0. Its entry at a logit that
leads by far is a difference of nearly equal terms, however it is written. Minus the sum of the others is not.
"""

from collections.abc import Sequence
from dataclasses import replace

from sympy import Add, Expr, Mul, S, Symbol, exp

from derive.codegen import operations as ops
from derive.codegen.invariance import Invariance
from derive.codegen.lowering_context import LoweringContext
from derive.codegen.value import Value
from derive.core.formula import Definition, Formula
from derive.core.names import unused
from derive.core.nodes import (
    Delta,
    Entry,
    Label,
    Largest,
    OpaqueFactor,
    free_indices,
    fresh,
    names,
    opened,
    rewrite,
)

_FAR_AHEAD = S.One / 500  # the others' share beside a leader's


class Balanced(OpaqueFactor):
    """`Balanced(gradient, share)` is the gradient, which sums to 0 along the axis of `share`. That is a
    softmax, or the logits less their maximum."""


class _Levelled(OpaqueFactor):
    """`_Levelled(gradient, logits, axis)` is the gradient by a temperature. If the largest logit along the
    axis is taken from all, nothing changes, but the leader has no term in it."""


def balanced(formula: Formula, of: str, wrt: str, gradient: Definition) -> Definition:
    """A derivative whose last variable is `wrt`, in a form that keeps its digits at saturation."""
    variable = formula.entries[wrt]
    if not variable.indices:
        return Definition(gradient.entry, _by_a_temperature(formula, of, wrt, gradient.body))
    indices = gradient.entry.indices[len(gradient.entry.indices) - len(variable.indices) :]
    # p − y is too common to slow down: rounding y would do as much harm, and 1 − p at a label is exact.
    moving = formula.downstream(wrt)
    main = [factor for factor in Mul.make_args(gradient.body) if not moving.isdisjoint(names(factor))]
    has_target = len(main) == 1 and any(moving.isdisjoint(names(term)) for term in Add.make_args(main[0]))
    has_label = any(delta.has(Label) for delta in gradient.body.atoms(Delta))
    if indices == gradient.entry.indices and (has_target or has_label):
        return gradient
    for axis in range(len(indices)):
        shifting = Invariance(formula, wrt, axis)
        if not shifting.holds_for(of):
            continue
        if share := shifting.share(indices):
            return Definition(gradient.entry, Balanced(gradient.body, share))
        if gradient.body.has(Largest):
            return Definition(gradient.entry, Balanced(gradient.body, _lead(variable.at(*indices), axis)))
    return gradient


def _lead(logit: Entry, axis: int) -> Expr:
    other = fresh(logit.shape[axis])
    row = logit.at(*logit.indices[:axis], other, *logit.indices[axis + 1 :])
    return logit - Largest.over(row, other)


def _by_a_temperature(formula: Formula, of: str, scale: str, gradient: Expr) -> Expr:
    exponents = [part.args[0] for d in formula.definitions for part in opened(d.body) if part.func is exp]
    scaled = {name for exponent in exponents if scale in names(exponent) for name in names(exponent)}
    assumed = {name for a in formula.assumptions for name in names(a.left) | names(a.right)}
    for name in sorted(scaled - formula.downstream(scale) - assumed - formula.recurrence_of.keys()):
        for axis in range(len(formula.entries[name].indices)):
            if Invariance(formula, name, axis).holds_for(of):
                return _Levelled(gradient, Symbol(name), S(axis))
    return gradient


def levelled(formula: Formula, outputs: Sequence[Definition]) -> tuple[Formula, list[Definition]]:
    """With each array that an output asks it for replaced by the array less its maximum."""
    asked = {output.body.args[1].name: output.body.args[2] for output in outputs if _is_levelled(output)}
    outputs = [Definition(o.entry, o.body.args[0]) if _is_levelled(o) else o for o in outputs]
    for name, axis in asked.items():
        logits = formula.entries[name]
        lead = Definition(Entry(unused([name], formula.entries, "z"), *logits.indices), _lead(logits, axis))

        def moved(part: Expr, old: str = name, new: Entry = lead.entry) -> Expr | None:
            return new.at(*part.indices) if isinstance(part, Entry) and part.name == old else None

        definitions = [Definition(d.entry, rewrite(d.body, moved)) for d in formula.definitions]
        definitions.insert(next((k + 1 for k, d in enumerate(definitions) if d.name == name), 0), lead)
        formula = replace(formula, definitions=tuple(definitions))
        outputs = [Definition(output.entry, rewrite(output.body, moved)) for output in outputs]
    return formula, list(outputs)


def _is_levelled(output: Definition) -> bool:
    return isinstance(output.body, _Levelled)


def lowered(context: LoweringContext, expr: Balanced) -> Value:
    graph, (gradient, share) = context.graph, map(context.value, expr.args)
    apply, quick = graph.apply, graph.viewed(gradient.plain)
    if softmax := context.arithmetic.softmax(share):
        gap, along = softmax.gap, context.arithmetic.runs_along(share)
    elif expr.args[1].is_Add:
        gap, along = (
            share.plain,
            share.axes - free_indices(next(part for part in expr.args[1].args if part.is_Mul)),
        )
    else:
        return gradient
    if len(along) != 1 or not share.axes <= quick.axes:
        return gradient
    zero = graph.constant(0)
    # Only a leader's gap is 0.
    others = graph.reduce(ops.SUM, [apply(ops.CHOOSE, gap, zero, quick, zero)], along, name="others")
    if softmax:
        is_far = apply(ops.LESS, softmax.excess, graph.constant(_FAR_AHEAD))
    else:
        is_far = apply(
            ops.SAME, graph.reduce(ops.SUM, [apply(ops.SAME, gap, zero)], along), graph.constant(1)
        )
    bar = apply(ops.WHERE, is_far, zero, graph.constant(1))
    careful = apply(ops.CHOOSE, gap, bar, quick, apply(ops.NEGATE, others))
    return Value.of(graph.shortcut(quick, careful, ops.Trouble.TINY, softmax.excess) if softmax else careful)
