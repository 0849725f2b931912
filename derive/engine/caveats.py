"""Where a derivative does not hold, and what a reader must know to use it."""

from collections.abc import Iterable, Iterator, Sequence

from sympy import Expr, S, log

from derive.core.elementary import ELEMENTARY, Absolute, Sign
from derive.core.formula import Formula
from derive.core.latex import Printer
from derive.core.nodes import (
    Cases,
    Determinant,
    Entry,
    Guard,
    Inverse,
    Largest,
    Reduction,
    Stopped,
    names,
    open_parts,
)
from derive.core.order import signed
from derive.engine.kinks import edge_of, is_smooth
from derive.engine.shifts import unguarded_edges


def caveats(formula: Formula, of: str, wrt: Sequence[str]) -> tuple[str, ...]:
    """One sentence for each kink, jump or root on the way to the output, with math between dollars."""
    varying = set().union(*map(formula.downstream, wrt))
    bodies = [definition.body for definition in formula.needed([of]) if definition.name in varying]
    printer = Printer(formula)
    sentences: list[str] = []
    for part, summand in (found for body in bodies for found in _moving_parts(body, varying, body)):
        if (edge := edge_of(part)) is None or not is_smooth(summand, edge, len(wrt)):
            sentences += _sentences(part, printer, formula)
        elif part.func is Sign:  # which is 0 there, and so equal to neither side
            sentences.append(f"Where ${printer(edge)} = 0$, the derivative is the limit of the result.")
    return tuple(dict.fromkeys(sentences))


def _moving_parts(
    expr: Expr, varying: set[str], summand: Expr, avoided: tuple[Expr, ...] = ()
) -> Iterator[tuple[Expr, Expr]]:
    """Each with the innermost summand around it. The kink of |x| is `avoided` under a log, and in cases that
    test |x|."""
    if varying.isdisjoint(names(expr)):
        return
    if expr not in avoided:
        yield expr, summand
    tested = expr.args[0] if isinstance(expr, Cases) or expr.func is log else S.One
    sizes = [tested] if expr.func is log else [side for g in tested.atoms(Guard) for side in g.args[:2]]
    avoided += tuple(size for size in sizes if size.func is Absolute)
    for part in () if isinstance(expr, Guard | Stopped) else open_parts(expr):
        yield from _moving_parts(part, varying, part if isinstance(expr, Reduction) else summand, avoided)


def _sentences(part: Expr, printer: Printer, formula: Formula) -> Iterator[str]:
    row = ELEMENTARY.get(part.func)
    if row and row.kink:
        kind = "jump" if not any(row.slopes(*part.args)) else "kink"
        used = "" if kind == "jump" else " There the result uses one of the slopes between the two sides."
        place = printer(signed(row.kink(*part.args))[1])
        yield f"There may be no derivative where ${place} = 0$, at the {kind} of ${printer(part)}$.{used}"
    elif isinstance(part, Guard):
        place = (
            printer(signed(part.args[0] - part.args[1])[1]) + " = 0"
            if 0 in part.args[:2]
            else printer.equation(*part.args[:2])
        )
        yield (
            f"Where ${place}$, the result is the slope of the case that applies. "
            "It is the derivative there only if the cases meet smoothly."
        )
    elif isinstance(part, Stopped):
        yield f"${printer(part)}$ is held constant, so the result is not the slope of the formula's value."
    elif isinstance(part, Inverse | Determinant):
        yield f"The result holds only where ${printer(Determinant(part.args[0]))} \\neq 0$."
    elif isinstance(part, Largest):
        tie = f"two entries tie for ${printer(part)}$"
        yield f"There may be no derivative where {tie}. The result averages them."
    elif part.is_Pow and part.exp.is_Rational and 0 < part.exp < 1 and not _has_offset(part.base, formula):
        yield f"The result may not hold where ${printer(part.base)} = 0$: the root has no derivative there."


def conventions(formula: Formula, results: Iterable[Expr]) -> list[str]:
    """A sentence if the results read an array outside its ends."""
    outside = dict.fromkeys(name for result in results for name in unguarded_edges(result, formula))
    listed = " or ".join(f"${name}$" for name in outside)
    return [f"An entry of {listed} whose index is out of range counts as 0."] if outside else []


def _has_offset(radicand: Expr, formula: Formula) -> bool:
    """Whether a number or a lone input, such as ε, is added under the root to keep it from zero."""
    if not radicand.is_Add:
        return False
    offsets = [t for t in radicand.args if t.is_positive or (isinstance(t, Entry) and not t.indices)]
    is_difference = any(signed(term)[0] for term in radicand.args)
    return not is_difference and any(names(t) <= set(formula.inputs) for t in offsets)
