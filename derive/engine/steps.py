"""A derivation as data, which the renderers and the checker only read."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from sympy import Expr

from derive.core.formula import Definition
from derive.core.nodes import Entry, Index


@dataclass(frozen=True)
class Step:
    """`before` = `after`, by a named rule. The reason is in words, with math between dollar signs."""

    rule: str
    reason: str
    before: Expr
    after: Expr
    substeps: tuple["Step", ...] = ()


@dataclass(eq=False)
class Chain:
    """An expression and the steps that carry it to its current form."""

    start: Expr
    steps: list[Step] = field(default_factory=list)
    named: Definition | None = None  # the helper that later chains use for this one's result
    paths: list["Path"] = field(default_factory=list)  # what it sums over, if it is the chain rule

    @property
    def end(self) -> Expr:
        return self.steps[-1].after if self.steps else self.start

    def go(self, rule: str, reason: str, after: Expr, substeps: Iterable[Step] = ()) -> None:
        """Add a step, unless it would change nothing."""
        if after != self.end:
            self.steps.append(Step(rule, reason, self.end, after, tuple(substeps)))

    def amend(self, after: Expr) -> None:
        """Let the last step go a little further: too little for a line of its own."""
        last = self.steps.pop()
        self.go(last.rule, last.reason, after, last.substeps)

    def follow(self, steps: list[Step], rule: str, reason: str) -> None:
        """Add the steps as one, with themselves nested under it."""
        if len(steps) == 1:
            self.steps += steps
        elif steps:
            self.go(rule, reason, steps[-1].after, steps)


@dataclass
class Path:
    """One term of the chain rule: through `user`, summed over `summed`."""

    user: Entry
    summed: list[Index]
    local: Chain  # the derivative of `user`
    outer: Chain | None = None  # the derivative by `user`, if that has been worked out before


def every_step(steps: Iterable[Step]) -> Iterator[Step]:
    for step in steps:
        yield step
        yield from every_step(step.substeps)
