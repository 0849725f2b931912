"""Powers of numbers, of entries and of matrices."""

from collections.abc import Sequence

from sympy import Expr, Rational, S, exp, log

from derive.meaning import array_algebra, kind_rules
from derive.meaning.array_algebra import Array, Site
from derive.meaning.bound_terms import BoundTerm
from derive.meaning.choices import refuse
from derive.meaning.kinds import MATRIX, SLIGHT, STRANGE, UNLIKELY, Kind, Options, is_capital, loose_names
from derive.meaning.operations.table import Operators

TABLE = Operators()

_LARGEST_EXPONENT = 1000
_LARGEST_MATRIX_POWER = 6
_MOST_BITS = 4000


def checked_power(site: Site, base: Expr, exponent: Expr) -> Expr:
    """The power, refused where working out its numbers would never end."""
    if exponent.is_Rational:
        bits = max((max(abs(n.p), n.q).bit_length() for n in base.atoms(Rational)), default=0)
        if abs(exponent) > _LARGEST_EXPONENT or bits * abs(exponent) > _MOST_BITS:
            raise refuse(
                f"this power is too large; the limit for an exponent is {_LARGEST_EXPONENT}", site.term.node
            )
    if base.is_Rational and base > 0 and not exponent.is_number:
        return exp(exponent * log(base))  # so that what is known about exponentials applies to 2^z
    return exp(exponent) if base is S.Exp1 else base**exponent


def _power_kinds(term: BoundTerm, given: Sequence[Kind]) -> Options:
    """A capital to the power −1 is a matrix."""
    is_inverse = (
        term.operands[1].op == "negate" and term.operands[1].operands[0].detail == 1 and not term.detail
    )
    has_capital = any(is_capital(name) and not name.places for name in loose_names(term.operands[0]))
    cost = UNLIKELY * (is_inverse and (given[0].rank == 1 or (has_capital and not given[0].rank)))
    return [(kind, more + cost + SLIGHT * given[1].rank) for kind, more in kind_rules.widest(given)]


def _root_kinds(term: BoundTerm, given: Sequence[Kind]) -> Options:
    """In notes, the R of `(R^T R + ε)^{-1/2}` is rather a vector than a matrix."""
    return [(kind, cost + STRANGE * (given[0] == MATRIX)) for kind, cost in _power_kinds(term, given)]


@TABLE.define("entrywise power", kind_rules.entrywise)
def _entrywise_power(site: Site, base: Array, exponent: Array) -> Array:
    r"""`A^{\odot 2}`"""
    return array_algebra.entrywise(site, lambda a, b: checked_power(site, a, b), (base, exponent))


@TABLE.define("root", _root_kinds)
@TABLE.define("power", _power_kinds)
def _power(site: Site, base: Array, exponent: Array) -> Array:
    """`x^2`, or `A^2`, which for a square matrix is `A A`."""
    sizes, number = [axis.size for axis in base.axes], exponent.entry
    if len(sizes) != 2 or site.term.detail or exponent.axes or (site.axes.differ(*sizes) and number != -1):
        return _entrywise_power(site, base, exponent)
    ways = {"matrix": "`A A` for a matrix power", "entrywise": r"`A^{\odot 2}`"}
    is_whole = number.is_Integer and abs(number) <= _LARGEST_MATRIX_POWER
    is_of_entries = any(part.op in ("function", "entrywise") for part in site.term.operands[0].walk())
    is_plain = number == -1 or (
        not is_of_entries and (site.axes.same(*sizes) or site.term.operands[0].op == "name")
    )
    has_transpose = any(part.op == "transpose" for part in site.term.operands[0].walk())
    loose = ["entrywise"] * (is_plain and not (number == -1 and has_transpose))
    if is_whole and site.pick("matrix power", "matrix" if is_plain else ways, loose) == "matrix":
        return array_algebra.matrix_power(site, base, int(number))
    if not is_whole:
        reason = f"the power of a matrix must be a whole number up to {_LARGEST_MATRIX_POWER}"
        raise refuse(rf"{reason}; for its entries write `A^{{\odot p}}`", site.term.node)
    return _entrywise_power(site, base, exponent)


@TABLE.define("transpose or power", kind_rules.transposed_or_power)
def _transpose_or_power(site: Site, base: Array, exponent: Array) -> Array:
    """`x^T`, where T is a number too."""
    return array_algebra.transpose(base) if base.axes else _entrywise_power(site, base, exponent)
