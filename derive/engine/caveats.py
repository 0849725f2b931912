"""Where a derivative does not hold, and what a reader must know to use it."""

from collections.abc import Iterable, Iterator

from sympy import Expr, S, log

from derive.core.elementary import ELEMENTARY, Absolute
from derive.core.formula import Formula
from derive.core.latex import Printer
from derive.core.nodes import (
    Cases,
    Determinant,
    Entry,
    Guard,
    Inverse,
    Largest,
    Stopped,
    names,
    open_parts,
)
from derive.core.order import signed
from derive.engine.shifts import unguarded_edges


def caveats(formula: Formula, of: str, wrt: set[str]) -> tuple[str, ...]:
    """One sentence for each kink, jump or root on the way to the output, with math between dollars."""
    varying = set().union(*map(formula.downstream, wrt))
    bodies = [definition.body for definition in formula.needed([of]) if definition.name in varying]
    found = [part for body in bodies for part in _moving_parts(body, varying)]
    printer = Printer(formula)
    sentences = (text for part in found for text in _sentences(part, printer, formula))
    return tuple(dict.fromkeys(sentences))


def _moving_parts(expr: Expr, varying: set[str], avoided: tuple[Expr, ...] = ()) -> Iterator[Expr]:
    """Without the kinks that are `avoided`: that of |x| under a log, or in cases that test |x|."""
    if varying.isdisjoint(names(expr)):
        return
    if expr not in avoided:
        yield expr
    tested = expr.args[0] if isinstance(expr, Cases) or expr.func is log else S.One
    sizes = [tested] if expr.func is log else [side for g in tested.atoms(Guard) for side in g.args[:2]]
    avoided += tuple(size for size in sizes if size.func is Absolute)
    if not isinstance(expr, Guard | Stopped):
        for part in open_parts(expr):
            yield from _moving_parts(part, varying, avoided)


def _sentences(part: Expr, printer: Printer, formula: Formula) -> Iterator[str]:
    row = ELEMENTARY.get(part.func)
    if row and row.kink:
        kind = "jump" if not any(row.slopes(*part.args)) else "kink"
        used = "" if kind == "jump" else " There the result uses one of the slopes between the two sides."
        place = printer(signed(row.kink(*part.args))[1])
        yield f"No derivative exists where ${place} = 0$, at the {kind} of ${printer(part)}$.{used}"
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
        yield f"No derivative exists where two entries tie for ${printer(part)}$. The result averages them."
    elif part.is_Pow and part.exp.is_Rational and 0 < part.exp < 1 and not _has_offset(part.base, formula):
        yield f"The result does not hold where ${printer(part.base)} = 0$: the root has no derivative there."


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
