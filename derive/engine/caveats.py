"""Where a derivative does not hold."""

from collections.abc import Iterator

from sympy import Expr

from derive.core.elementary import ELEMENTARY, Positive, Sign
from derive.core.formula import Formula
from derive.core.latex import Printer
from derive.core.nodes import Entry, Largest, names, opened
from derive.core.order import signed


def caveats(formula: Formula, of: str, wrt: set[str]) -> tuple[str, ...]:
    """One sentence for each kink, jump or root on the way to the output, with math between dollars."""
    varying = set().union(*map(formula.downstream, wrt))
    bodies = [definition.body for definition in formula.needed([of]) if definition.name in varying]
    parts = [part for body in bodies for part in opened(body) if not varying.isdisjoint(names(part))]
    printer = Printer(formula)
    sentences = (text for part in parts for text in _sentences(part, printer, formula))
    return tuple(dict.fromkeys(sentences))


def _sentences(part: Expr, printer: Printer, formula: Formula) -> Iterator[str]:
    row = ELEMENTARY.get(part.func)
    if row and row.kink:
        kind = "jump" if part.func in (Positive, Sign) else "kink"
        used = "" if kind == "jump" else " There the result uses one of the slopes between the two sides."
        place = printer(signed(row.kink(*part.args))[1])
        yield f"No derivative exists where ${place} = 0$, at the {kind} of ${printer(part)}$.{used}"
    elif isinstance(part, Largest):
        yield f"No derivative exists where two entries tie for ${printer(part)}$. The result averages them."
    elif part.is_Pow and part.exp.is_Rational and 0 < part.exp < 1 and not _has_offset(part.base, formula):
        yield f"The result does not hold where ${printer(part.base)} = 0$: the root has no derivative there."


def _has_offset(radicand: Expr, formula: Formula) -> bool:
    """Whether a number or a lone input, such as ε, is added under the root to keep it from zero."""
    if not radicand.is_Add:
        return False
    offsets = [t for t in radicand.args if t.is_positive or (isinstance(t, Entry) and not t.indices)]
    is_difference = any(signed(term)[0] for term in radicand.args)
    return not is_difference and any(names(t) <= set(formula.inputs) for t in offsets)
