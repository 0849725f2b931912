"""The mathematics of the main report. Only definitions and example inputs are typed in."""

from collections.abc import Callable, Sequence
from functools import cached_property

from sympy import Expr, S, log

from derive import catalogue
from derive.core.elementary import precise
from derive.core.evaluator import Point, Table
from derive.core.formula import Formula
from derive.core.nodes import Index, Partial, Total, rename, resize
from derive.derivation import Derivation, differentiate
from derive.engine import special_cases
from derive.engine.checking import check_steps
from derive.engine.factoring import tidy
from derive.engine.helpers import folding
from derive.engine.identities import with_logistic
from derive.engine.steps import Chain, Step
from derive.engine.sums import constants_outside
from derive.meaning import read_formula

EXAMPLE_SCORES = (5, 2, -1, 3)
EXAMPLE_OUTPUT = ("0.3", "0.2", "0.1", "0.4")
EXAMPLE_CLASS = 2
EXAMPLE_CLASSES = (2, 3, 1)  # of the first examples of a batch

LAYER = r"""
    t_i = e^{z^{[L]}_i}
    a^{[L]}_i = \frac{t_i}{\sum_{j=1}^{C} t_j}
"""
EXTRAS = r"""
    s_i = \frac{e^{z_i + c}}{\sum_k e^{z_k + c}}
    P = \prod_i \hat{y}_i^{y_i}
"""
BATCH = r"""
    Z^{[L]}_{in} = \sum_{d=1}^{D} W^{[L]}_{id} A^{[L-1]}_{dn} + b^{[L]}_i
    \hat{Y}_{in} = \frac{e^{Z^{[L]}_{in}}}{\sum_{k=1}^{C} e^{Z^{[L]}_{kn}}}
    J = -\frac{1}{m} \sum_{n=1}^{m} \sum_i Y_{in} \log \hat{Y}_{in}
"""


class Workings:
    """Every chain here has been checked."""

    def __init__(self) -> None:
        item = catalogue.items()["cross-entropy"]
        self.gradient = differentiate(item.source + EXTRAS, "z", of="L", assume=item.assume)
        self.formula, self.printer = self.gradient.formula, self.gradient.printer
        self.by_output, self.jacobian, self.by_scores = self.gradient.chains
        self.output, self.loss = self.formula.defined[r"\hat{y}"], self.formula.defined["L"]
        self.layer = read_formula(LAYER)[0]
        self.i, self.j = self.jacobian.start.of.indices[0], self.jacobian.start.wrt.indices[0]

    @cached_property
    def batch(self) -> list[Derivation]:
        names = "Z^{[L]}", "W^{[L]}", "b^{[L]}"
        return [differentiate(BATCH, name, assume=r"\sum_i Y_{in} = 1") for name in names]

    def _checked(self, chain: Chain, formula: Formula | None = None) -> Chain:
        check_steps(formula or self.formula, chain.steps)
        return chain

    def sum_to_one(self) -> Chain:
        chain = Chain(Total.over(self.output.entry, self.i))
        chain.go("definition", f"definition of ${self.output.name}$", self.output.unfold(chain.end))
        chain.go("cancel", "the numerators add up to the denominator", constants_outside(chain.end))
        return self._checked(chain)

    def shift(self) -> Chain:
        chain = Chain(self.formula.defined["s"].body)
        chain.go(
            "exponent law", "a sum in the exponent is a product", special_cases.split_exponentials(chain.end)
        )
        chain.go("cancel", "the common factor $e^{c}$ cancels", constants_outside(chain.end))
        fold = folding(self.output)
        chain.go(fold.rule, fold.reason, fold.apply(chain.end))
        return self._checked(chain)

    def two_classes(self) -> Chain:
        two = {self.i.size: S(2)}
        chain = Chain(self.output.entry.at(1))
        chain.go(
            "definition",
            "the definition, with two classes",
            special_cases.at_sizes(self.output.at(S.One), two),
        )
        chain.go("divide", "divide through by the numerator", special_cases.over_one(chain.end))
        chain.go("logistic function", "the logistic function", with_logistic(chain.end))
        return self._checked(chain, self.formula.map(lambda expr: resize(expr, two)))

    def likelihood(self) -> Chain:
        chain = Chain(-log(self.formula.defined["P"].body))
        chain.go("logarithm law", "the log of a product is a sum", special_cases.split_logarithms(chain.end))
        return self._checked(chain)

    def one_hot_loss(self, hot: Expr) -> Expr:
        return self._case(self.loss.body, lambda expr: special_cases.one_hot(expr, "y", hot))

    def jacobian_cases(self) -> tuple[Expr, Expr]:
        """Where i = j, and where i ≠ j."""
        return (
            self._case(self.jacobian.end, lambda expr: rename(expr, {self.j: self.i})),
            self._case(self.jacobian.end, lambda expr: special_cases.where_different(expr, self.i, self.j)),
        )

    def _case(self, expr: Expr, condition: Callable[[Expr], Expr]) -> Expr:
        before = condition(expr)
        check_steps(self.formula, [Step("collect", "", before, tidy(before))])
        return tidy(before)

    def split_by_class(self) -> Chain:
        """The chain rule's sum, with the term of class j on its own."""
        chain = Chain(self.by_scores.start)
        chain.go(
            "chain rule", "as above", next(s.after for s in self.by_scores.steps if s.rule == "multiply")
        )
        chain.go(
            "split a sum",
            "the term of class $j$, then the others",
            special_cases.split_off(chain.end, self.j),
        )
        return self._checked(chain)

    def one_hot_gradient(self) -> tuple[Expr, Expr]:
        """For one-hot labels: where j is the true class, and where it is another."""
        split, true_class = self.split_by_class().end, Index("c", self.j.size)
        labelled = self._case(split, lambda expr: special_cases.one_hot(expr, "y", true_class))
        return (
            self._case(labelled, lambda expr: rename(expr, {true_class: self.j})),
            self._case(labelled, lambda expr: special_cases.where_different(expr, true_class, self.j)),
        )

    def worked_layer(self) -> tuple[list[float], float, list[float]]:
        """t, its sum and the activations, for the example scores."""
        point = _point(self.layer, {"z^{[L]}": EXAMPLE_SCORES})
        t, activations = (
            [float(value) for value in point.table(name).values()] for name in self.layer.defined
        )
        entry = self.layer.entries["t"]
        return t, float(point.value(Total.over(entry, *entry.indices))), activations

    def worked_loss(self) -> float:
        labels = [int(k == EXAMPLE_CLASS) for k in range(1, len(EXAMPLE_OUTPUT) + 1)]
        return float(
            _point(self.formula, {self.output.name: EXAMPLE_OUTPUT, "y": labels}).value(self.loss.entry)
        )

    def main_equations(self) -> list[tuple[Partial, Expr]]:
        """The three derivatives that the report is about."""
        return [(chain.start, chain.end) for chain in self.gradient.chains]


def _point(formula: Formula, vectors: dict[str, Sequence[int | str]]) -> Point:
    tables: dict[str, Table] = {
        name: {(k,): precise.mpf(x) for k, x in enumerate(values, 1)} for name, values in vectors.items()
    }
    return Point(formula, dict.fromkeys(formula.sizes, max(map(len, tables.values()))), tables)
