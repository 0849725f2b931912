"""What can be told from the form of an expression alone."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

from derive.core.memory import memoized
from derive.meaning import habits
from derive.meaning.census import Census, Use
from derive.meaning.derivatives import starts_a_derivative
from derive.meaning.ellipses import DOTS
from derive.meaning.shorthands import is_function
from derive.meaning.spelling import (
    Written,
    arguments,
    as_name,
    bare,
    base_of,
    call_brackets,
    factors_of,
    is_transpose,
    label,
    letter,
    letters_in,
    side_by_side,
    terms_of,
    written,
)
from derive.meaning.statements import Statements
from derive.syntax import tree
from derive.syntax.tree import Node
from derive.syntax.vocabulary import FUNCTIONS

Name = tuple[str, ...]  # a stem with its labels


class Key(NamedTuple):
    """What two mentions of one name have in common."""

    stem: str
    below: tuple[str, ...]  # labels; "" stands for an index
    above: tuple[str, ...]

    def covers(self, other: "Key") -> bool:
        """Whether a definition with this key may be what `other` mentions."""
        labels = tuple(filter(None, self.below))
        is_entry = len(other.below) >= len(self.below) and (
            labels or self.below or not any(t and not t.isdigit() and len(t) > 1 for t in other.below)
        )
        fits_below = other.below[: len(labels)] == labels if labels else bool(is_entry) or not other.below
        fits_above = (
            self.above == other.above
            or (self.above == ("",) and len(other.above) < 2)
            or (other.above == ("",) and not self.above)
        )
        return self.stem == other.stem and fits_below and fits_above

    @property
    def name(self) -> Name:
        """The same for `z` and `z_i`."""
        return _name(self)


@memoized
def _name(key: Key) -> Name:
    return key.stem, *filter(None, key.below), *(f"^{mark}" for mark in key.above if mark)


def key_of(name: Written, indices: frozenset[str] = habits.INDICES) -> Key:
    def text(piece: Node) -> str:
        first = letter(terms_of(piece)[0])
        return "" if first in indices else label(piece) or ""

    below = tuple(map(text, name.below))
    if len(name.below) > 2 and any(below):  # a word
        below = tuple(label(piece) or "" for piece in name.below)
    marks = [
        mark
        for mark in name.above
        if not (is_transpose(mark) or isinstance(mark, tree.Number | tree.Negate | tree.Fraction))
    ]
    above = tuple(
        text(mark.body) if isinstance(mark, tree.Group) else label(mark) or ""
        for mark in marks
        if not letter(mark) or (name.stem.isupper() and (label(mark) or "").isupper())
    )
    return Key(name.stem, below, above)


@memoized
def calls_in(node: Node) -> tuple[Use, ...]:
    """Each name in an expression with the brackets after it, without the letters that are only indices."""
    census = Census(Statements(equations=[[node]]))
    return tuple(use for use in census.uses if not use.in_script or use.name.below)


@memoized
def uses_in(node: Node) -> tuple[Written, ...]:
    return tuple(dict.fromkeys(use.name for use in calls_in(node)))


@memoized
def keys_in(node: Node) -> frozenset[Key]:
    names = uses_in(node)
    summed = {name for binder in tree.binders_in(node) for name in letters_in(binder.lower)}
    unprimed = [replace(name, stem=name.stem.rstrip("'")) for name in names if name.stem.endswith("'")]
    return frozenset(key_of(name, habits.INDICES | summed) for name in (*names, *unprimed))


@memoized
def stems_in(node: Node) -> frozenset[str]:
    """Those of its variables: not e, π or a known function."""
    stems = {key.stem for key in keys_in(node) if key.below or key.stem not in ("e", r"\pi")}
    return frozenset(
        stem for stem in stems if not (stem.startswith(r"\text") and is_function(stem[6:-1].lower()))
    )


@memoized
def has_derivative(node: Node) -> bool:
    primed = (
        call_brackets(after) and isinstance(item, tree.Prime)
        for part in tree.walk(node)
        for item, after in zip(factors_of(part), factors_of(part)[1:], strict=False)
    )
    return any(
        starts_a_derivative(part) or (isinstance(part, tree.Prime) and bool(call_brackets(part)))
        for part in tree.walk(node)
    ) or any(primed)


def has_a_limit(node: Node) -> bool:
    """An integral, a limit or a series."""
    return any(
        own.kind in ("int", "lim") or own.upper == tree.Symbol("infty") for own in tree.binders_in(node)
    )


def has_matrix_marks(node: Node) -> bool:
    """Whether it has a transpose or a name in bold."""
    return any(is_transpose(part) or getattr(part, "font", "") == "bold" for part in tree.walk(node))


@tree.remembered
def is_a_derivative(node: Node) -> bool:
    """Whether the whole expression is one derivative."""
    head, *rest = factors_of(node)
    if isinstance(head, tree.Prime) or isinstance(getattr(head, "base", None), tree.Prime):
        return len(rest) == 1 and bool(call_brackets(rest[0])) or (not rest and bool(call_brackets(head)))
    is_closed = isinstance(head, tree.Fraction) and len(factors_of(head.numerator)) > 1
    return (
        starts_a_derivative(head)
        and not any(map(starts_a_derivative, rest))
        and not (is_closed and rest and not _are_arguments(rest))
    )


def differentiated(node: Node) -> tuple[Node | None, Node | None]:
    """The f and the ∂x of `∂f/∂x` and of `∂/∂x f`."""
    head, *rest = factors_of(node)
    if not (isinstance(head, tree.Fraction) and is_a_derivative(node)):
        return None, None
    sign, *above = factors_of(head.numerator)
    of = side_by_side([*above, *rest]) if (above or rest) and not isinstance(sign, tree.Script) else None
    return of.body if isinstance(of, tree.Group) and of.bracket in "([{" else of, head.denominator


def slope_of(function: Node, variable: Node) -> Node:
    sign = tree.Symbol("partial", "operator")
    return tree.Fraction(tree.Juxtaposition((sign, function)), tree.Juxtaposition((sign, variable)))


def unmarked(name: Node, kept: frozenset[str] = frozenset()) -> Node:
    """θ for θ̂ and θ*, unless θ̂ is among the stems that are kept."""
    if isinstance(name, tree.Accent) and name.kind == "hat" and not stems_in(name) <= kept:
        return name.base
    if isinstance(name, tree.Script):
        base, sup = unmarked(name.base, kept), None if name.sup == tree.Symbol("*") else name.sup
        return replace(name, base=base, sup=sup) if name.sub or sup else base
    return name


def _are_arguments(rest: list[Node]) -> bool:
    return len(rest) == 1 and isinstance(rest[0], tree.Group) and all(map(written, arguments(rest[0])))


@tree.remembered
def defined_name(left: Node) -> Written | None:
    """The name, if the expression is one that a definition could have on its left."""
    head, *rest = factors_of(left)
    name = written(as_name(head) if rest else head)
    if name is None or len(rest) > 1 or (rest and name.stem.endswith("'")):
        return None
    powers = [
        m
        for m in name.above
        if is_transpose(m) or isinstance(m, tree.Number | tree.Negate | tree.Fraction | tree.Add)
    ]
    is_variance = (
        powers == [tree.Number("2")]
        and name.stem in (r"\sigma", "s", r"\hat{\sigma}", "R", "S", r"\chi")
        and not rest
    )
    if (
        powers
        and not is_variance
        or (name.stem == "e" and name.above)
        or name.stem == r"\pi"
        and not (rest or name.below)
    ):
        return None
    if not rest:
        return name
    brackets = call_brackets(rest[0])
    if brackets is None or brackets.bracket != "(" or getattr(rest[0], "sup", None):
        return None
    parameters = [part for part in arguments(brackets) if part != DOTS]
    are_names = all((own := written(part)) and not any(map(is_transpose, own.above)) for part in parameters)
    is_fixed = name.stem[len(r"\text{") : -1] in (*FUNCTIONS.split(), "tr")
    return name if are_names and len(set(parameters)) == len(parameters) and not is_fixed else None


def is_probability(node: Node) -> bool:
    """`p(y | x)` names one density by its arguments, and is no function that others could be put into."""
    head, *rest = factors_of(node)
    brackets = call_brackets(rest[0]) if len(rest) == 1 and written(as_name(head)) else None
    inside = [] if brackets is None else [brackets.body, *tree.children(brackets.body)]
    has_bar = any(isinstance(part, tree.Relation) for part in inside)
    name = getattr(base_of(head), "name", "")
    given = arguments(brackets) if brackets and head == tree.Symbol("E") else []
    is_an_error = given and (
        all(map(_is_a_parameter, given)) or (len(given) > 1 and all(map(written, given)))
    )
    is_a_product = (
        name == "P" and isinstance(head, tree.Script) and isinstance(inside[0] if inside else None, tree.Add)
    )
    return bool(inside) and (
        has_bar
        or (name in ("P", "Pr", "E", "Var", "Cov", "var", "cov") and not (is_an_error or is_a_product))
    )


def _is_a_parameter(node: Node) -> bool:
    """The w of E(w), which is no random variable."""
    name = written(node)
    return name is not None and (name.is_bold or bare(name.stem) in habits.PARAMETERS | {"W", "a", "b"})


def is_number(node: Node) -> bool:
    return not stems_in(node) and not has_derivative(node)


def is_zero(node: Node) -> bool:
    return (
        isinstance(node, tree.Number)
        and not float(node.text)
        or isinstance(node, tree.Accent)
        and is_zero(node.base)
    )


@tree.remembered
def skeleton(node: Node) -> object:
    """The form without its signs, numbers and scripts. Variants of one formula have the same."""
    if isinstance(node, tree.Negate | tree.Script | tree.Group | tree.Accent | tree.Prime):
        return skeleton(tree.children(node)[0])
    if isinstance(node, tree.Symbol):
        return node.name
    parts = [part for part in map(skeleton, tree.children(node)) if part]
    return parts[0] if len(parts) == 1 else tuple(sorted(map(str, parts)))


def replaced(node: Node, changes: Mapping[Node, Node]) -> Node:
    """With each of these expressions replaced, also where it is a run of factors."""
    if node in changes:
        return changes[node]
    if not any(factors_of(old)[0] in tree.parts_of(node) for old in changes):
        return node
    if isinstance(node, tree.Juxtaposition):
        items = node.items
        for start in range(len(items) - 1):
            for end in range(min(len(items), start + 3), start + 1, -1):
                if (new := changes.get(tree.Juxtaposition(items[start:end]))) is not None:
                    before, after = (
                        [replaced(tree.Juxtaposition(part) if len(part) > 1 else part[0], changes)]
                        if part
                        else []
                        for part in (items[:start], items[end:])
                    )
                    return tree.Juxtaposition(
                        tuple(f for part in (*before, new, *after) for f in factors_of(part))
                    )
    return tree.with_children(node, lambda child: replaced(child, changes))
