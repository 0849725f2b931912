"""The definitions that one line gives."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from derive.errors import FormulaError
from derive.meaning import habits
from derive.meaning.binding import bind
from derive.meaning.choices import Choices
from derive.meaning.ellipses import DOTS
from derive.meaning.ordering import in_working_order
from derive.meaning.spelling import (
    Written,
    bare,
    base_of,
    factors_of,
    letter,
    letters_in,
    side_by_side,
    stem,
    terms_of,
    written,
)
from derive.meaning.statements import Defining, Statements
from derive.syntax import tree
from derive.syntax.tree import Node
from verify.notes.scoping.forms import (
    Key,
    defined_name,
    differentiated,
    has_derivative,
    is_a_derivative,
    is_number,
    is_probability,
    key_of,
    keys_in,
    stems_in,
    uses_in,
)
from verify.notes.scoping.outline import Line

_NAMING = re.compile(r"(\b(let|define|denote|call|write|put)|[令记])\W*$", re.IGNORECASE)
_EXPLAINING = re.compile(
    r"[ ,.，\n]*(where|with|其中|式中|ここで|여기서|(wobei|où|d?onde|dove|где)\b)", re.IGNORECASE
)
_LOGARITHMS = tree.Symbol("log", "operator"), tree.Symbol("ln", "operator")
_NOISE = ("epsilon", "varepsilon", "e")
_E_SQUARED = tree.Script(tree.Symbol("e"), None, tree.Number("2"))  # likelier an error's than Euler's


@dataclass(eq=False)
class Version:
    """One definition of a name."""

    key: Key
    left: Node
    body: Node
    line: Line
    is_solution: bool = False  # it holds at an optimum only
    restates: bool = False  # it is the earlier version in another form, or a slip in that
    is_equivalent: bool = False  # to the earlier version, as a test has shown

    def is_attached_to(self, line: Line) -> bool:
        """Whether it follows that line to explain it: "where σ(z) = ..."."""
        is_explained = bool(_EXPLAINING.match(line.chain.after))
        return is_explained and 0 <= self.line.chain.formula - line.chain.formula <= 1

    @cached_property
    def parameters(self) -> frozenset[Key]:
        """Those of `f(x, y) = ...`. What x means elsewhere is nothing to a call of f."""
        given = Defining(self.left, self.body).parameters or ()
        return frozenset(key for part in given if stem(part) for key in keys_in(part))

    @cached_property
    def is_value(self) -> bool:
        """Whether it is one case, such as `x = 2` or, in running text, `x = b`."""
        is_a_case = stem(base_of(self.body)) and not (
            self.line.chain.displayed or self.line.chain.given or self.line.chain.assumed
        )
        has_an_error = _E_SQUARED in tree.parts_of(self.body)
        return (is_number(self.body) and not has_an_error) or bool(
            is_a_case and not getattr(self.body, "sup", None) and not self.parameters
        )

    @cached_property
    def is_model(self) -> bool:
        """Whether it explains data by noise, as `y_i = a + b x_i + ε_i` does. The data do not move with a."""
        *others, last = terms_of(self.body)
        name = written(last)
        is_noise = (
            name is not None
            and bare(name.stem) in _NOISE
            and all(isinstance(mark, tree.Group) for mark in name.above)
        )
        return bool(others) and bare(self.key.stem).lower() in ("y", "t") and is_noise

    @property
    def is_general(self) -> bool:
        return not (self.is_value or self.is_solution) and self.is_readable

    @cached_property
    def is_readable(self) -> bool:
        try:
            in_working_order(bind(Statements([Defining(self.left, self.body)]), Choices(lenient=True)))
        except FormulaError:
            return False
        return True

    @cached_property
    def stepped_letter(self) -> str | None:
        """The t of `h_t = f(h_{t-1})`, or the l of `z^{[l]}`: one definition for every step or layer."""
        name = defined_name(self.left)
        marks = [mark.body for mark in name.above if isinstance(mark, tree.Group)] if name else []
        layers = {letter(terms_of(mark)[0]) for mark in marks} - {"i", "j", "n", "L", None}
        sums = (terms_of(p) for use in uses_in(self.body) for p in use.below if isinstance(p, tree.Add))
        shifted = {letter(first) for first, *rest in sums if not any(map(letters_in, rest))}  # unlike x_{t+k}
        own = {letter(terms_of(piece)[0]) for piece in name.below} if name else set()
        return min(map(str, layers | (own & shifted - {None})), default=None)


def versions_in(line: Line) -> Iterator[Version]:
    """A name on the left is defined by the next member, and maybe by later ones. So is one at the end."""
    relations = [member.relation for member in line.chain.members]
    count = next(
        (k for k, relation in enumerate(relations[1:], 1) if relation not in ("=", ":=")), len(relations)
    )
    nodes = line.nodes[:count]
    if count == 1 and relations[1:2] == ["approx"] and line.nodes[1] and is_number(line.nodes[1]):
        nodes = line.nodes[:2]
    is_named = bool(_NAMING.search(line.chain.before[-20:]))
    names = [defined_name(node) if node and not is_probability(node) else None for node in nodes]
    for place, (left, name) in enumerate(zip(nodes, names, strict=True)):
        leads = all(names[:place]) or (place == 1 and nodes[0] is not None and is_probability(nodes[0]))
        if (
            not (left and name)
            or not (leads or place == len(nodes) - 1)
            or (place and leads and place == len(nodes) - 1)
        ):
            continue
        bodies = nodes[place + 1 :] if leads else nodes[place - 1 : place]
        on_the_right = {
            n for body in bodies if body for use in uses_in(body) for p in use.below for n in letters_in(p)
        }
        key = key_of(
            name,
            habits.INDICES
            | {
                n
                for n in on_the_right
                if n.islower()
                and len(n) == 1
                and (len(name.below) > 1 or len(bare(name.stem)) == 1)
                and all(letter(terms_of(piece)[0]) for piece in name.below)
            },
        )
        usable = [
            b
            for b in bodies
            if b and b != DOTS and not _is_update(name, key, left, b) and not is_probability(b)
        ]
        has_test = any(isinstance(part, tree.Cases | tree.Relation) for b in usable for part in tree.walk(b))
        if name.stem == r"\delta" and len(name.below) == 2 and has_test:
            continue  # the reader knows Kronecker's delta
        if not leads and (
            usable
            and is_number(usable[0])
            or (
                len(nodes) == 2
                and relations[1] == "="
                and not (is_a_derivative(nodes[0] or left) or is_named)
            )
        ):
            continue
        if not leads and any(letter(mark) in stems_in(body) for mark in name.above for body in usable):
            continue  # the k^α that ends a chain in α is a power
        if not leads and any(own.upper == left for body in usable for own in tree.binders_in(body)):
            continue  # Σ 1 = N counts the terms
        if not leads and len(factors_of(left)) > 1 and name.stem == r"\sigma":
            continue  # f′(x) = σ(x) tells of f
        for number, body in enumerate(dict.fromkeys([*usable[:2], *usable[-1:]])):
            yield Version(key, left, body, line, restates=number > 0)


def implied_versions(line: Line) -> Iterator[Version]:
    """`∂f/∂x = ∂/∂x (...)` shows what f is, and so does `log f = ...`."""
    first, second, *_ = [*line.nodes, None]
    if not (first and second and line.chain.members[1].relation == "="):
        return
    function, *argument = factors_of(first)
    if function in _LOGARITHMS and argument and (own := defined_name(inside := side_by_side(argument))):
        if not (is_probability(inside) or own.stem in stems_in(second) or own.below or is_number(second)):
            yield Version(key_of(own), inside, tree.NamedCall("exp", (second,), start=second.start), line)
        return
    (of, by), (body, other) = differentiated(first), differentiated(second)
    name = defined_name(of) if of else None
    if not (of and name and body and by == other) or defined_name(body) or has_derivative(body):
        return
    if name.stem not in stems_in(body) and not is_probability(of):
        _, *variable = factors_of(by or of)
        is_a_function = written(of) and name.stem.lstrip("\\") in habits.ACTIVATIONS - {"a", "h"}
        if is_a_function and len(variable) == 1 and stems_in(body) == {stem(variable[0])}:
            of = side_by_side([of, tree.Group("(", variable[0])])
        yield Version(key_of(name), of, body, line)


def _is_update(name: Written, key: Key, left: Node, body: Node) -> bool:
    """`w = w - ...` gives no meaning to w that could be used."""
    for use in uses_in(body):
        is_shifted = any(
            isinstance(getattr(p, "body", p), tree.Add)
            for own in (use, name)
            for p in (*own.below, *own.above)
        )
        if (
            key_of(use).name == key.name
            or (use.stem == key.stem and key.name == (key.stem,) and not use.above and _lists_entries(body))
        ) and not is_shifted:
            return True
    return False


def _lists_entries(body: Node) -> bool:
    return any(isinstance(part, tree.Matrix | tree.Sequence) for part in tree.walk(body))
