r"""The syntax tree: what was written, not what it means.

From loosest to tightest, the operators give `Sequence`, `Relation`, `Add`, `Negate`, `Multiply`,
`Juxtaposition` and `Script`. A list node always has two or more items. Grouping braces leave no node, and nor
does layout (spacing, `\left`, colours, `\boxed`, `\underbrace`, labels). Nodes are hashable, and are equal
wherever they stood in the source.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields
from functools import wraps
from typing import Any, Literal, TypeVar

Font = Literal["", "bold", "blackboard", "calligraphic", "text", "operator"]
ITEM, SLICE, PI = "[]", ":", "np.pi"
_T = TypeVar("_T")


def remembered(function: Callable[["Node"], _T]) -> Callable[["Node"], _T]:
    """Keep the result on the node. A cache by equality would hand out parts that stand elsewhere."""
    key = function.__qualname__

    @wraps(function)
    def once(node: "Node") -> _T:
        known = node.__dict__
        if key not in known:
            known[key] = function(node)
        return known[key]

    return once


@dataclass(frozen=True, eq=False)
class Node:
    """Any piece of a formula. It was read from `source[start:end]`."""

    start: int = field(default=0, repr=False, kw_only=True)
    end: int = field(default=0, repr=False, kw_only=True)

    def __eq__(self, other: object) -> bool:
        return self is other or (type(other) is type(self) and _contents(self) == _contents(other))

    @remembered
    def __hash__(self) -> int:
        return hash((type(self), _contents(self)))

    def __getstate__(self) -> dict[str, Any]:
        """Without what is remembered: another process hashes text otherwise."""
        return {own.name: getattr(self, own.name) for own in fields(self)}


@dataclass(frozen=True, eq=False)
class Number(Node):
    """An unsigned decimal, as typed: `2`, `0.50`, `1e-5`."""

    text: str


@dataclass(frozen=True, eq=False)
class Symbol(Node):
    r"""A name, without its backslash.

    font ""              `x`; `\alpha` and `α` are "alpha"; also "ell", "infty", "top" (also `\intercal`),
                         "dots" (any ellipsis), and "*", "+", "-", "cdot" where they stand alone (`x^*`)
    font "text"          one word in `\text`, `\mathrm` and the like
    font "operator"      `\log`, `\max`, `\operatorname{softmax}`, a well-known function typed without its
                         backslash (`exp(z)`), and "partial" and "nabla"
    other fonts          `\mathbf{x}`, `\mathbb{R}`, `\mathcal{L}`; the indicator `\mathbb{1}` is named "1"
    """

    name: str
    font: Font = ""


@dataclass(frozen=True, eq=False)
class Text(Node):
    r"""Words that are no name: `\text{by the chain rule}`."""

    words: str


@dataclass(frozen=True, eq=False)
class Accent(Node):
    r"""`\hat{y}`; also "bar", "tilde", "vec", "dot", "ddot", "check", "mathring".

    `\hat{y_i}` is read as `\hat{y}_i`.
    """

    kind: str
    base: Node


@dataclass(frozen=True, eq=False)
class Script(Node):
    """A subscript, a superscript or both, in either order.

    `z_{ni}` has a Juxtaposition below and `z_{n,i}` a Sequence. `W^{[1]}` and `x^{(i)}` have a Group above.
    """

    base: Node
    sub: Node | None
    sup: Node | None


@dataclass(frozen=True, eq=False)
class Prime(Node):
    r"""`f'` or `f^{\prime}`. Two primes nest."""

    base: Node


@dataclass(frozen=True, eq=False)
class Entrywise(Node):
    r"""An exponent that acts on each entry: that of `A^{\odot 2}` or `A**2`."""

    exponent: Node


@dataclass(frozen=True, eq=False)
class NamedCall(Node):
    r"""What can only be a call: `np.sum(x, axis=0)`, `x.mean()`, `x[0]`, `n!`, `\binom{n}{k}`.

    The functions ITEM, SLICE and PI are notation, and no word that a user could call.
    """

    function: str
    arguments: tuple[Node, ...]
    keywords: tuple[tuple[str, Node], ...] = ()


@dataclass(frozen=True, eq=False)
class Restricted(Node):
    r"""`\left. base \right|_{to}`: taken at a point, or with some names held constant."""

    base: Node
    to: Node


@dataclass(frozen=True, eq=False)
class Group(Node):
    r"""Brackets, named by the opening one: "(", "[", "{" (`\{`), "|", "||" (a norm), "<" (`\langle`)."""

    bracket: str
    body: Node


@dataclass(frozen=True, eq=False)
class Fraction(Node):
    r"""`\frac{a}{b}`. A derivative is a Fraction too, of Juxtapositions that begin with "partial"."""

    numerator: Node
    denominator: Node


@dataclass(frozen=True, eq=False)
class Root(Node):
    r"""`\sqrt{x}` or `\sqrt[degree]{x}`."""

    body: Node
    degree: Node | None


@dataclass(frozen=True, eq=False)
class BigOperator(Node):
    r"""A binder: "sum", "prod", "int", and, with a subscript, "max", "min", "argmax", "argmin", "lim".

    The body is the rest of the term, up to the next + or -. `\sum_{k=1}^{C}` has a Relation as `lower`.
    """

    kind: str
    lower: Node | None
    upper: Node | None
    body: Node


@dataclass(frozen=True, eq=False)
class Juxtaposition(Node):
    r"""Items side by side, whether they multiply or apply: `y \log \sigma(z)_i` has the four items
    `y`, `\log`, `\sigma` and `(z)_i`."""

    items: tuple[Node, ...]


@dataclass(frozen=True, eq=False)
class Multiply(Node):
    """Operands with signs between: "cdot", "times", "*", "/", "odot", "oslash", "circ", "otimes", and a
    program's ".*", "./" and "@"."""

    operands: tuple[Node, ...]
    operators: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Negate(Node):
    """A minus sign and the term after it."""

    operand: Node


@dataclass(frozen=True, eq=False)
class Add(Node):
    """`a - b + c` has the terms a, Negate(b) and c."""

    terms: tuple[Node, ...]


@dataclass(frozen=True, eq=False)
class Relation(Node):
    r"""Members with a relation between each pair.

    The relations are "=", ":=" (also `\equiv`, `\triangleq`), "approx", "neq", "<", ">", "leq", "geq", "in",
    "notin", "subset", "sim", "propto", "to", "gets", "ordered" (`\succeq`), ":" and
    "mid" (the bar in `p(y|x)`).
    """

    members: tuple[Node, ...]
    operators: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Sequence(Node):
    """Items between commas, or between semicolons inside brackets."""

    items: tuple[Node, ...]


@dataclass(frozen=True, eq=False)
class Either(Node):
    """Conditions with "or" between them. Those with "and" are a Sequence."""

    options: tuple[Node, ...]


@dataclass(frozen=True, eq=False)
class Matrix(Node):
    """A matrix environment. Rows may differ in length."""

    rows: tuple[tuple[Node, ...], ...]


@dataclass(frozen=True, eq=False)
class Cases(Node):
    """Pairs of a value and its condition. The "if" is dropped, and "otherwise" is None."""

    rows: tuple[tuple[Node, Node | None], ...]


@remembered
def _contents(node: Node) -> tuple[Any, ...]:
    names: tuple[str, ...] = node.__match_args__
    return tuple([getattr(node, name) for name in names])


@remembered
def children(node: Node) -> tuple[Node, ...]:
    """The nodes directly below `node`."""
    return tuple(_nodes_in(_contents(node)))


@remembered
def walk(node: Node) -> tuple[Node, ...]:
    """`node` and everything below it, parents first."""
    pending, found = [node], []
    while pending:
        found.append(node := pending.pop())
        pending += children(node)[::-1]
    return tuple(found)


@remembered
def parts_of(node: Node) -> frozenset[Node]:
    """`node` and everything below it, to look things up in."""
    return frozenset(walk(node))


@remembered
def binders_in(node: Node) -> tuple[BigOperator, ...]:
    """Its sums, products, integrals and the like, outer ones first."""
    return tuple(part for part in walk(node) if isinstance(part, BigOperator))


def with_children(node: Node, change: Callable[[Node], Node]) -> Node:
    """`node` with each node directly below it changed. What stays equal is kept, with what it remembers."""
    old = children(node)
    new = tuple(map(change, old))
    if new == old:
        return node
    pending = (before if before == after else after for before, after in zip(old, new, strict=True))
    return type(node)(*_refilled(_contents(node), pending), start=node.start, end=node.end)


def _refilled(value: Any, nodes: Iterator[Node]) -> Any:
    if isinstance(value, tuple):
        return tuple([_refilled(part, nodes) for part in value])
    return next(nodes) if isinstance(value, Node) else value


def _nodes_in(values: tuple[object, ...]) -> Iterator[Node]:
    for value in values:
        if isinstance(value, Node):
            yield value
        elif isinstance(value, tuple):
            yield from _nodes_in(value)
