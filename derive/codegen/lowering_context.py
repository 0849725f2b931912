"""What the parts of the lowering share: the graph, and the values that have a name."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from sympy import Expr, Mul, S

from derive.codegen.arithmetic import Arithmetic
from derive.codegen.graph import Graph
from derive.codegen.positions import is_inside, is_numbered
from derive.codegen.terms import Term
from derive.codegen.value import Value, ValuePowers
from derive.core.formula import Formula
from derive.core.nodes import Entry, Index, in_order
from derive.core.ranges import ends, is_whole


class LoweringContext(ABC):
    def __init__(self, formula: Formula, graph: Graph) -> None:
        self.formula, self.graph = formula, graph
        self.arithmetic = Arithmetic(graph)
        self.known: dict[str, tuple[Sequence[Index], Value]] = {}
        self.rests: dict[Expr, Value | None] = {}  # 1 minus each share that was tried
        self.is_balanced = False  # whether `balancing` will put right the entry of a leading logit

    @abstractmethod
    def value(self, expr: Expr) -> Value: ...

    def plain(self, expr: Expr) -> Term:
        return self.value(expr).plain

    def hold(self, value: Value | Term, *indices: Index) -> Entry:
        """An entry that stands for the value, so that expressions can be built on it. By default its indices
        are those of the value."""
        value = Value.of(value) if isinstance(value, Term) else value
        name = f"#{len(self.known)}"
        self.known[name] = indices or in_order(value.axes), value
        return Entry(name, *self.known[name][0])

    def axes(self, name: str) -> tuple[Expr, ...]:
        if name in self.known:
            return tuple(index.size for index in self.known[name][0])
        return self.formula.entries[name].shape

    def read(self, entry: Entry) -> Value:
        """An entry of a value that is known."""
        indices, value = self.known[entry.name]
        places = dict(zip(indices, entry.indices, strict=True))
        outside = {
            i: at for i, at in places.items() if not (is_inside(at, i.size) or is_numbered(at, i.size))
        }
        if not outside:
            return value.renamed(places)
        # Only an array that has an axis is 0 beyond its ends.
        axes = [index for index in indices if index in value.plain.axes or index in outside]
        plain = self.graph.viewed(Term(self.graph.arranged(value.plain, axes), tuple(map(places.get, axes))))
        if not value.exponent or not all(map(is_whole, outside.values())):
            return Value.of(plain, value.singular)
        inside = Mul(*(guard for index, at in outside.items() for guard in ends(at, index.size)))
        scaled = self.arithmetic.times(self.value(inside), value.renamed(places))
        return scaled.with_plain(plain)

    def powers(self, product: Expr) -> ValuePowers:
        pairs = (f.args if f.is_Pow and f.exp.is_number else (f, S.One) for f in Mul.make_args(product))
        return [(self.value(base), power) for base, power in pairs]

    def unfolded(self, expr: Expr) -> Expr:
        """What a name stands for, if it is read within its array."""
        while isinstance(expr, Entry) and expr.name in self.formula.defined:
            inside = map(is_inside, expr.indices, self.axes(expr.name))
            if expr.name in self.formula.recurrence_of or not all(inside):
                break
            expr = self.formula.defined[expr.name].at(*expr.indices)
        return expr
