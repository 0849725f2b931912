"""Functions that nobody defined, and the derivatives that notes write."""

from dataclasses import replace

from sympy import Expr, S

from derive.core.nodes import (
    Arbitrary,
    Entry,
    Partial,
    Stopped,
    Total,
    names,
)
from derive.meaning import array_algebra, habits, kind_rules
from derive.meaning.array_algebra import Array, Site
from derive.meaning.choices import refuse
from derive.meaning.kinds import SCALAR, SLIGHT
from derive.meaning.operations.table import Operators
from derive.meaning.partials import HELD, JACOBIAN
from derive.meaning.spelling import bare
from derive.meaning.unknowns import upstream

TABLE = Operators()

OPAQUE = "?"  # starts the name of an arbitrary function that stands for an operation


@TABLE.define("arbitrary", kind_rules.arbitrary)
def _arbitrary(site: Site, *values: Array) -> Array:
    """`g(z)`, where nobody defined g."""
    (name, _), node = site.term.detail, site.term.node
    if not values:
        raise refuse(f"nothing shows what {name} depends on", node)
    if site.kind.rank and not site.choices.lenient:
        is_input = site.term.operands[0].op == "name" and site.term.operands[0].detail not in site.defined
        if bare(name) not in habits.ACTIVATIONS or (is_input and bare(name) in ("phi", "varphi", "psi", "h")):
            raise refuse(
                f"{name} may be any map of a whole array; define it, or write `{name}(x_i)`",
                node,
            )
    if site.kind.rank or not any(value.axes for value in values):
        return array_algebra.entrywise(site, lambda *x: Arbitrary(name, [0] * len(x), *x), values)
    if not site.choices.lenient:
        raise refuse(f"{name} is a function of a whole array that nobody defined; define it", node)
    # Two sums in which every entry counts in its own way stand for the whole array.
    digests = [
        Total.over(
            v.entry**k / sum((3 * p + k) * axis**k for p, axis in enumerate([*v.axes, S.One])), *v.axes
        )
        if v.axes
        else v.entry
        for v in values
        for k in range(1, 2 + bool(v.axes))
    ]
    return Array(Arbitrary(name, [0] * len(digests), *digests))


@TABLE.define("opaque", lambda term, given: [(max(given), 0), (SCALAR, SLIGHT)])
def _opaque(site: Site, *values: Array) -> Array:
    r"""`\mathbb{E}[x]`, of which only its inside is known."""
    return _arbitrary(replace(site, term=replace(site.term, detail=(OPAQUE + site.term.detail, 0))), *values)


@TABLE.define("moved", lambda term, given: [(given[0], 0)] * (given[1].rank == given[0].rank * term.detail))
def _moved(site: Site, value: Array, probe: Array) -> Array:
    """An argument that a derivative is taken by: x plus a probe that adds nothing to its value."""
    return array_algebra.entrywise(site, lambda x, step: x + step - Stopped(step), (value, probe))


@TABLE.define("partial", kind_rules.derivative)
def _partial(site: Site, of: Array, wrt: Array) -> Array:
    """A derivative has the axes of what is differentiated, then those of its variable."""
    if not isinstance(wrt.entry, Entry):
        raise refuse("a derivative is taken by a name", site.term.node)
    is_jacobian = bool(of.axes and wrt.axes)
    if is_jacobian and site.kind.rank == len(of.axes):  # only its diagonal
        return array_algebra.entrywise(site, lambda a, b: Partial(a, b, *_held(site, a, b)), (of, wrt))
    layout = is_jacobian and site.choices.pick(JACOBIAN, site.term.node, "rows", ["columns"])
    is_flipped = layout == "columns" or (len(wrt.axes) == 2 and site.term.detail.is_transposed)
    axes = (*of.axes, *wrt.axes)
    slope = Partial(of.entry, wrt.entry, *_held(site, of.entry, wrt.entry))
    return Array(slope, axes[::-1] if is_flipped else axes, site.kind.is_row)


def _held(site: Site, of: Expr, wrt: Entry) -> list[str]:
    """A ∂ may count only the direct way from its variable, and hold the other defined names fixed."""
    notation, definitions = site.term.detail, site.defined
    if notation.held or notation.sign != "partial":
        return list(notation.held)
    direct = set(names(of))
    if isinstance(of, Entry) and of.name in definitions:
        direct = {part.detail for part in definitions[of.name].body.walk() if part.op == "name"}
    others = sorted(name for name in direct if wrt.name in upstream(name, definitions))
    if wrt.name not in direct or not others:
        return []
    return others if site.choices.pick(HELD, site.term.node, "nothing", ["others"]) == "others" else []
