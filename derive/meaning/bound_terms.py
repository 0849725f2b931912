"""What a formula says once its names are bound, and before any has a shape."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from sympy import Expr, sympify

from derive.meaning.choices import Choices, refuse
from derive.meaning.symbols import Symbols
from derive.syntax.tree import Node

MOST_PARTS = 2_000  # in one definition, with the user's own functions written out
_REPEATING = ("along an axis", "gelu", "elu", "silu", "swish", "logit")  # write their argument out twice
STACKS = ("row", "column")  # the kinds of range that set their terms side by side: [x_1, ..., x_n]
EVERY = Node()  # where the free letters of an equation are bound


@dataclass(eq=False, slots=True)  # never changed, but a frozen class is three times as slow to build
class BoundTerm:
    """An operation on operands. Those that are not in the table of operations are:

    "constant"  detail: a SymPy number
    "size"      detail: its name
    "letter"    detail: a `Letter`, as a number or an index
    "name"      detail: the name, of an input or a definition; `places` are its indices
    "pick"      the entries of the operand at `places`
    "reduce"    detail: a `Range`; operands: the body, then the conditions
    """

    op: str
    operands: tuple["BoundTerm", ...]
    node: Node
    detail: Any = None
    places: tuple["BoundTerm", ...] = ()
    is_declared: bool = False  # of a name: its shape is given, so no habit speaks for or against it
    parts: int = field(init=False)
    numbers: tuple["BoundTerm", ...] = field(init=False)  # the terms that stand in it as bounds or indices

    def __post_init__(self) -> None:
        self.parts, self.numbers = 1, self.places
        if self.op == "reduce":
            bounds = (bound for letter in self.detail.letters for bound in (letter.low, letter.high) if bound)
            self.numbers = *bounds, *self.places
        copies = 2 if (self.detail if self.op == "function" else self.op) in _REPEATING else 1
        for operand in self.operands:
            self.parts += copies * operand.parts
        if self.parts > MOST_PARTS:
            raise refuse(
                f"this definition has more than the limit of {MOST_PARTS} parts; split it up", self.node
            )

    def walk(self) -> Iterator["BoundTerm"]:
        """Every term in this one, each after its operands. Those in indices and bounds come too."""
        pending, order = [self], []
        while pending:
            order.append(term := pending.pop())
            pending += term.numbers
            pending += term.operands
        return reversed(order)

    def free_letters(self) -> list["Letter"]:
        parts = list(self.walk())
        bound = {letter for part in parts if isinstance(part.detail, Range) for letter in part.detail.letters}
        return list(dict.fromkeys(p.detail for p in parts if p.op == "letter" and p.detail not in bound))


def constant(value: Expr | int, node: Node) -> BoundTerm:
    return BoundTerm("constant", (), node, sympify(value, strict=True))


def apply(op: str, node: Node, *operands: BoundTerm, detail: Any = None) -> BoundTerm:
    return BoundTerm(op, operands, node, detail)


@dataclass(eq=False)
class Letter:
    """An index, from where it is bound. Two with the same name are still two."""

    name: str
    node: Node
    low: BoundTerm | None = None
    high: BoundTerm | None = None
    is_tied: bool = False  # it runs along the axis that it is shifted on, and so cannot slide over it


@dataclass(frozen=True)
class Range:
    kind: str  # "sum", "mean", "prod", "max", "min", or one of STACKS
    letters: tuple[Letter, ...]


@dataclass
class Bound:
    """A definition with its names bound."""

    name: str
    letters: tuple[Letter, ...]
    body: BoundTerm
    node: Node


@dataclass
class Collected:
    """What binding has found so far, beside the terms."""

    first_use: dict[str, Node] = field(default_factory=dict)
    bold: set[str] = field(default_factory=set)
    above: dict[str, str] = field(default_factory=dict)  # the bracket around the first index of a name
    inlined: set[str] = field(default_factory=set)  # functions that were written out at a call
    extra: dict[str, Bound] = field(default_factory=dict)  # definitions that the notation implies
    hidden: set[str] = field(default_factory=set)  # inputs that only serve to move an argument
    unknown: dict[str, list[str]] = field(default_factory=dict)  # differentiated, but never defined: of what
    curves: set[str] = field(default_factory=set)  # those of them that may be arrays, as the X of dX/dt


@dataclass(frozen=True)
class Scope:
    symbols: Symbols
    found: Collected
    bind: Callable[[Node, "Scope"], BoundTerm]
    letters: Mapping[str, Letter] = field(default_factory=dict)
    arguments: Mapping[str | Node, BoundTerm] = field(
        default_factory=dict
    )  # by name, or by the whole parameter
    calling: tuple[str, ...] = ()

    @property
    def choices(self) -> Choices:
        return self.symbols.choices

    def term(self, node: Node) -> BoundTerm:
        return self.bind(node, self)

    def with_letters(self, letters: Mapping[str, Letter]) -> "Scope":
        arguments = {name: value for name, value in self.arguments.items() if name not in letters}
        return Scope(
            self.symbols, self.found, self.bind, {**self.letters, **letters}, arguments, self.calling
        )
