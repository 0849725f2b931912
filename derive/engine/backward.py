"""The chain rule, applied from the output backwards through the graph of definitions."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import groupby

from sympy import Add, Expr, Mul, S

from derive.core.conditions import always_has_value
from derive.core.formula import Definition, Formula, Recurrence
from derive.core.names import in_words
from derive.core.nodes import (
    Cases,
    Delta,
    Entry,
    Group,
    Guard,
    Index,
    Partial,
    Total,
    height,
    moving_names,
    rename,
    walk,
    without,
)
from derive.core.ranges import gap_of
from derive.engine.factoring import tidy
from derive.engine.helpers import (
    NAME_COST,
    barred,
    folding,
    new_name,
    repeated_part,
    share_in,
    write_out_single_uses,
)
from derive.engine.length import length
from derive.engine.normal import normal
from derive.engine.paths import Dependencies
from derive.engine.piecewise import with_zero_case
from derive.engine.polynomial import term
from derive.engine.simplifier import Simplifier
from derive.engine.splitting import name_inner_parts
from derive.engine.steps import Chain, Path

_SHORT = 7  # a derivative of up to this many symbols never gets a name of its own
_LINE = 40  # a result of more symbols is split into named parts where it can be
_NESTED_SUM = 8  # what a sum inside a sum costs the reader, in symbols
_REPEATED_SUM = 6  # and what the same sum twice does


@dataclass
class Pass:
    """One differentiation: the formula with its new helpers, its chains, and the last one for each target."""

    formula: Formula
    chains: list[Chain]
    results: list[Chain]


@dataclass
class _Adjoint:
    """The derivative of the output by one name."""

    chain: Chain | None  # none while a recurrence has only named it
    indices: tuple[Index, ...]  # of that name
    value: Expr  # as later chains write it


def backward(
    formula: Formula, of: str, targets: Sequence[str], varying: frozenset[str] = frozenset()
) -> Pass:
    """The targets are one name, or any number of inputs."""
    split = name_inner_parts(formula, of, *targets)
    return _Backward(split, of, targets, varying).run(set(split.helpers - formula.helpers))


class _Backward:
    def __init__(self, formula: Formula, of: str, targets: Sequence[str], varying: frozenset[str]) -> None:
        self.formula, self.output, self.targets = formula, formula.entries[of], targets
        self.simplifier, self.varying = Simplifier(formula, varying), varying
        self.adjoints: dict[str, _Adjoint] = {}
        self.chains: list[Chain] = []
        self.graph = Dependencies(self.simplifier, of, *targets)

    def run(self, inner_parts: set[str]) -> Pass:
        for recurrence, group in groupby((d.name for d in self.graph.active), self.formula.recurrence_of.get):
            if recurrence:
                self._through_the_steps(recurrence, list(group))
            else:
                for name in group:
                    self._differentiate_by(name)
        results = [self._result(target, inner_parts) for target in self.targets]
        for result in results[:-1]:
            self._use_later_names(result)
        return Pass(self.simplifier.formula, self.chains, results)

    def _result(self, wrt: str, inner_parts: set[str]) -> Chain:
        if wrt in self.formula.inputs and self.graph.active:
            self._differentiate_by(wrt)
        if wrt not in self.adjoints:
            self.chains.append(Chain(Partial(self.output, self.graph.target(wrt))))
            self.chains[-1].go("constant", f"${self.output.name}$ has no slope along ${wrt}$", S.Zero)
        elif (chain := self.adjoints[wrt].chain) and chain.named:
            self.chains.append(Chain(chain.start))
            self.chains[-1].go("name", "by the name above", chain.named.entry)
        result = self.chains[-1]
        self._name_parts(result)
        if not self.varying & {wrt}:  # or the next pass would have to name them again
            write_out_single_uses(result, self.simplifier.formula, inner_parts)
        if any(d.body.has(Cases) and not self.formula.clock(d.name) for d in self.graph.active):
            result.go("cases", "as cases", with_zero_case(result.end))
        return result

    def _use_later_names(self, result: Chain) -> None:
        """A derivative that this result wrote out may have got a name for the sake of a later one."""
        for chain in self.chains[: self.chains.index(result)]:
            if chain.named and height(chain.named.body) and not result.named:
                fold = folding(chain.named)
                result.go(fold.rule, fold.reason, fold.apply(result.end))

    def _name_parts(self, result: Chain) -> None:
        while found := share_in(self.simplifier.formula, result.end) or repeated_part(
            self.simplifier.formula, result.end
        ):
            helper, shorter = found
            self.simplifier.add_helper(helper)
            result.go("name a part", f"writing ${self.simplifier.printer.statement(helper)}$", shorter)
            self.simplifier.simplify(result)

    def _through_the_steps(self, recurrence: Recurrence, members: list[str]) -> None:
        """The derivatives by the members, last one first, are a recurrence that runs the other way."""
        known, ahead = len(self.simplifier.formula.definitions), {}
        for place, name in enumerate(members):
            # One that reads an earlier step of itself or of a later member needs its name before its value.
            if name in self.targets or not moving_names(self.formula.defined[name].body).isdisjoint(
                members[: place + 1]
            ):
                indices = self.graph.target(name).indices
                ahead[name] = Entry(self._adjoint_name(name), *self.output.indices, *indices)
                self.adjoints[name] = _Adjoint(None, indices, ahead[name])
                so_far = self.simplifier.formula
                self.simplifier.extend(
                    replace(so_far, inputs={**so_far.inputs, ahead[name].name: ahead[name]})
                )
        for name in members:
            self._differentiate_by(name)
            if name in ahead:
                self._give_name(name, Definition(ahead[name], self.adjoints[name].value), ahead[name])
        chains = {name: self.adjoints[name].chain for name in members}
        shift, formula = len(self.output.indices), self.simplifier.formula
        axes = {c.named.name: shift + recurrence.axes[name] for name, c in chains.items() if c and c.named}
        together = sorted(formula.definitions[known:], key=lambda definition: definition.name in axes)
        adjoint = [Recurrence(axes, {}, not recurrence.backwards)] if axes else []
        definitions, recurrences = (*formula.definitions[:known], *together), (*formula.recurrences, *adjoint)
        self.simplifier.extend(replace(formula, definitions=definitions, recurrences=recurrences))

    def _give_name(self, name: str, helper: Definition, value: Expr) -> None:
        adjoint = self.adjoints[name]
        assert adjoint.chain
        adjoint.chain.named, adjoint.value = helper, value
        self.simplifier.add_helper(helper)

    def _differentiate_by(self, name: str) -> None:
        if self.graph.is_end(name) or not (self.graph.users[name] or name == self.output.name):
            return
        target = self.graph.target(name)
        paths = self.graph.paths_from(target)
        self.chains += [path.local for path in paths]
        if len(paths) != 1 or not self.graph.is_end(paths[0].user.name):
            self.chains.append(self._chain_rule(target, paths))
        self.adjoints[name] = _Adjoint(self.chains[-1], target.indices, self.chains[-1].end)

    def _chain_rule(self, target: Entry, paths: list[Path]) -> Chain:
        """Sum over the paths. Earlier results are written out where that simplifies, and named where not."""
        helpers: dict[str, tuple[Definition, Expr]] = {}
        for path in (path for path in paths if path.user.name in self.adjoints):
            name, chain = path.user.name, self.adjoints[path.user.name].chain
            if chain and not chain.named and length(self.adjoints[name].value) > _SHORT:
                helpers[name] = self._helper(path, [helper.name for helper, _ in helpers.values()])
        definitions = [helper for helper, _ in helpers.values()]
        written_out = None if helpers and self._only_nests(paths) else self._combine(target, paths, {})
        if written_out and (not helpers or self._needs_no_name(written_out.end, definitions)):
            return written_out
        so_far = self.simplifier.formula
        self.simplifier.extend(reduce(Formula.with_helper, definitions, so_far))
        named = self._combine(target, paths, {name: value for name, (_, value) in helpers.items()})
        self.simplifier.extend(so_far)
        if written_out and _cost(written_out.end) <= min(_LINE, _cost_with(definitions, named.end)):
            return written_out
        for name, (helper, value) in helpers.items():
            self._give_name(name, helper, value)
        return named

    def _only_nests(self, paths: list[Path]) -> bool:
        """Whether writing out would put one sum inside another with nothing to cancel, as in a deep network.
        Trying that is slow, and it never wins."""
        if paths[1:] or not paths[0].summed:
            return False
        outer, local = self.adjoints[paths[0].user.name].value, paths[0].local.end
        has_a_sum = any(isinstance(factor, Total) for factor in Mul.make_args(outer))
        return has_a_sum and not self.simplifier.may_interact(outer, local)

    def _needs_no_name(self, written_out: Expr, helpers: list[Definition]) -> bool:
        # A share is the better name, but only the result gets it: until then the sums must not pile up.
        if height(written_out) <= 3 and share_in(self.simplifier.formula, written_out):
            return True
        return _cost(written_out) <= max(length(helper.body) for helper in helpers) + NAME_COST

    def _helper(self, path: Path, others: list[str]) -> tuple[Definition, Expr]:
        """A name for the derivative by the path's user, and that derivative in terms of it. A denominator
        such as p in ∂L/∂p stays outside the helper: it will cancel, and inside it would overflow first."""
        name, adjoint = path.user.name, self.adjoints[path.user.name]
        own = Entry(name, *adjoint.indices)
        below: dict[Expr, Expr] = {}
        for base, exponent in (item for monomial in normal(adjoint.value) for item in monomial):
            if base in (own, 1 - own, own - 1) and exponent.is_Integer and exponent < 0:
                below[base] = max(-exponent, below.get(base, S.Zero))
        if adjoint.value.has(Guard) and name not in moving_names(path.local.end):
            below = {}  # it would not cancel, and may be 0 where its case does not apply
        scale = term(S.One, below.items())
        body = tidy(scale * adjoint.value) if below else adjoint.value
        # So does the guard of a partial sum: what it leaves out may overflow, and must stay left out.
        guards = [factor for factor in Mul.make_args(body) if gap_of(factor) is not None]
        inside = without(body, guards)
        if not always_has_value(inside):
            guards, inside = [], body
        text = (
            new_name(self.simplifier.formula, (), others)
            if below or guards
            else self._adjoint_name(name, others)
        )
        helper = Entry(text, *self.output.indices, *adjoint.indices)
        return Definition(helper, inside if guards else body), Mul(*guards, helper / scale)

    def _adjoint_name(self, name: str, others: Iterable[str] = ()) -> str:
        bar = [] if self.output.indices else barred(name)
        return new_name(self.simplifier.formula, bar, others)

    def _combine(self, target: Entry, paths: list[Path], values: dict[str, Expr]) -> Chain:
        itself = [Mul(*map(Delta, self.output.indices, target.indices))] * (target.name == self.output.name)
        symbolic, substituted = [*itself], [*itself]
        for place, path in enumerate(paths):
            if self.graph.is_end(path.user.name):
                symbolic.append(path.local.start)
                substituted.append(Group(path.local.end, S(2 * place)))
                continue
            adjoint = self.adjoints[path.user.name]
            path.outer = adjoint.chain
            letters = dict(zip(adjoint.indices, path.user.indices, strict=True))
            outer = rename(values.get(path.user.name, adjoint.value), letters)
            symbolic.append(Total.over(Partial(self.output, path.user) * path.local.start, *path.summed))
            product = Group(outer, S(2 * place)) * Group(path.local.end, S(2 * place + 1))
            is_plain = isinstance(outer, Entry) and isinstance(path.local.end, Entry) and len(paths) == 1
            substituted.append(Total.over(outer * path.local.end if is_plain else product, *path.summed))
        work = Chain(Partial(self.output, target), paths=paths)
        through = in_words([f"${p.user.name}$" for p in paths if not self.graph.is_end(p.user.name)])
        work.go("chain rule", f"chain rule through {through}", Add(*symbolic))
        work.go("substitute", "insert the results above", Add(*substituted))
        return self.simplifier.simplify(work)


def _cost(expr: Expr) -> int:
    return length(expr) + _NESTED_SUM * max(0, height(expr) - 1)


def _cost_with(helpers: list[Definition], expr: Expr) -> int:
    uses = Counter(part.name for part in walk(expr) if isinstance(part, Entry))
    repeats_a_sum = any(uses[helper.name] > 1 and height(helper.body) for helper in helpers)
    own = sum(length(helper.body) + NAME_COST for helper in helpers)
    return _cost(expr) + own - _REPEATED_SUM * repeats_a_sum
