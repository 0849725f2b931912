"""The main report's equations, as a reader that is not ours understands them.

Written out at a small C, they are plain algebra. latex2sympy2 reads what our printer makes of it, and SymPy
differentiates the definitions that were read, so neither our reader nor our rules judge their own work.
"""

from collections.abc import Iterator
from functools import cache, partial
from importlib.util import find_spec
from itertools import product
from random import Random

from sympy import Expr, Integer, Symbol, solve

from derive.core.nodes import Index, Partial, free_indices, in_order, rename
from derive.engine.special_cases import at_sizes
from derive.report.workings import Workings
from verify.builtin.checks import Check, Outcome, agreement, worst

CLASSES = 3
EQUATIONS = ("the loss by the outputs", "the outputs by the logits", "the loss by the logits")


def checks() -> Iterator[Check]:
    reading = cache(_ReadBack)

    def measure(position: int) -> Outcome:
        if find_spec("latex2sympy2") is None:
            return Outcome("skipped", note="latex2sympy2 is not installed: the extra `readback` has it")
        return reading().compare(*reading().workings.main_equations()[position])

    for position, name in enumerate(EQUATIONS):
        yield Check(name, partial(measure, position))


class _ReadBack:
    def __init__(self) -> None:
        self.workings = workings = Workings()
        self.definitions = {
            self._read(rename(definition.entry, place)): self._read(rename(definition.body, place))
            for definition in (workings.output, workings.loss)
            for place in _places(definition.entry)
        }
        self.values = self._random_inputs()

    def _read(self, expr: Expr) -> Expr:
        written_out = at_sizes(expr, dict.fromkeys(self.workings.formula.sizes, CLASSES))
        return _parse(self.workings.printer(written_out))

    def _random_inputs(self) -> dict[Symbol, Expr | float]:
        """Values for the inputs that meet the assumptions, which are read back too."""
        used = set().union(*(body.free_symbols for body in self.definitions.values()))
        random = Random(0)
        values = {name: random.uniform(0.1, 0.4) for name in sorted(used - set(self.definitions), key=str)}
        for assumption in self.workings.formula.assumptions:
            gap = self._read(assumption.left - assumption.right)
            bound = max(gap.free_symbols, key=str)
            (solution,) = solve(gap, bound)
            values[bound] = solution.subs(values)
        return values

    def _unfolded(self, expr: Expr, keep: Symbol | None = None) -> Expr:
        for name, body in reversed(self.definitions.items()):
            expr = expr if name == keep else expr.xreplace({name: body})
        return expr

    def _value(self, expr: Expr) -> float:
        return float(self._unfolded(expr).xreplace(self.values))

    def compare(self, derivative: Partial, result: Expr) -> Outcome:
        def entry(place: dict[Index, Expr]) -> tuple[str, Outcome]:
            of, wrt, printed = (self._read(rename(e, place)) for e in (derivative.of, derivative.wrt, result))
            expected = self._unfolded(of, keep=wrt).diff(wrt)
            return f"{of} by {wrt} was read as {printed}", agreement(
                self._value(printed), self._value(expected)
            )

        return worst(map(entry, _places(derivative)))


@cache
def _parse(latex: str) -> Expr:
    from latex2sympy2 import latex2sympy

    # Our \log is the natural logarithm, and latex2sympy2's has base 10.
    return latex2sympy(latex.replace(r"\log", r"\ln")).doit()


def _places(expr: Expr) -> Iterator[dict[Index, Expr]]:
    indices = in_order(free_indices(expr))
    for numbers in product(map(Integer, range(1, CLASSES + 1)), repeat=len(indices)):
        yield dict(zip(indices, numbers, strict=True))
