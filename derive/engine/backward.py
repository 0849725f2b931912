"""The chain rule, applied from the output backwards through the graph of definitions."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from sympy import Add, Expr, S

from derive.core.formula import Definition, Formula
from derive.core.names import unused_letter
from derive.core.nodes import Entry, Group, Index, Partial, Total, height, names, rename, walk
from derive.engine.factoring import tidy
from derive.engine.helpers import (
    NAME_COST,
    folding,
    name_inner_parts,
    new_name,
    repeated_part,
    write_out_single_uses,
)
from derive.engine.length import length
from derive.engine.normal import normal
from derive.engine.polynomial import term
from derive.engine.rules import apply_rules, entry, linearity
from derive.engine.simplifier import Simplifier
from derive.engine.steps import Chain

_SHORT = 7  # a derivative of up to this many symbols never gets a name of its own
_LINE = 40  # a result of more symbols is split into named parts where it can be
_NESTED_SUM = 8  # what a sum inside a sum costs the reader, in symbols
_REPEATED_SUM = 6  # and what the same sum twice does


@dataclass
class Pass:
    """One differentiation: the formula with its new helpers, and the chains, which end in the result."""

    formula: Formula
    chains: list[Chain]


@dataclass
class _Adjoint:
    """The derivative of the output by one name."""

    chain: Chain
    indices: tuple[Index, ...]  # of that name
    value: Expr  # as later chains write it


@dataclass
class _Path:
    """One term of the chain rule: through `user`, summed over `summed`, with the local derivative."""

    user: Entry
    summed: list[Index]
    local: Chain


def backward(formula: Formula, of: str, wrt: str, varying: frozenset[str] = frozenset()) -> Pass:
    split = name_inner_parts(formula, wrt)
    return _Backward(split, of, varying).run(wrt, set(split.helpers - formula.helpers))


class _Backward:
    def __init__(self, formula: Formula, of: str, varying: frozenset[str]) -> None:
        self.formula, self.output = formula, formula.entries[of]
        self.simplifier = Simplifier(formula, varying)
        self.adjoints: dict[str, _Adjoint] = {}
        self.chains: list[Chain] = []

    def run(self, wrt: str, inner_parts: set[str]) -> Pass:
        varying = self.formula.downstream(wrt)
        between = [d for d in self.formula.needed([self.output.name]) if d.name in varying and d.name != wrt]
        users: dict[str, list[Definition]] = defaultdict(list)
        for definition in reversed(between):
            for name in names(definition.body):
                users[name].append(definition)
        for name in [*(definition.name for definition in reversed(between[:-1])), wrt]:
            self._differentiate_by(name, users[name])
        if not between:
            self.chains.append(Chain(Partial(self.output, self._target(wrt, []))))
            self.chains[-1].go("constant", f"${self.output.name}$ does not depend on ${wrt}$", S.Zero)
        result = self.chains[-1]
        while helper := repeated_part(self.simplifier.formula, result.end):
            self.simplifier.add_helper(helper)
            reason = f"writing ${self.simplifier.printer.statement(helper)}$"
            result.go("name a part", reason, folding(helper).apply(result.end))
            self.simplifier.simplify(result)
        write_out_single_uses(result, self.simplifier.formula, inner_parts)
        return Pass(self.simplifier.formula, self.chains)

    def _differentiate_by(self, name: str, users: list[Definition]) -> None:
        if not users:
            return
        target = self._target(name, users)
        paths = [self._path(user, target) for user in users]
        self.chains += [path.local for path in paths]
        if [user.name for user in users] != [self.output.name]:
            self.chains.append(self._chain_rule(target, paths))
        self.adjoints[name] = _Adjoint(self.chains[-1], target.indices, self.chains[-1].end)

    def _target(self, name: str, users: list[Definition]) -> Entry:
        """The entry to differentiate by, in the user's own letters where they are free."""
        own = self.formula.entries[name]
        in_use = {*self.formula.entries, *(x for s in self.formula.sizes for x in (s.name, *s.letters))}
        taken, indices = [index.name for index in self.output.indices], []
        for axis, index in enumerate(own.indices):
            letter, avoided = index.name, {*taken, *(other.name for other in own.indices)}
            mixing = [user for user in users if axis not in self._shared_axes(user, name)]
            is_mixed = any(index.size in user.entry.shape for user in mixing)
            is_generic = is_mixed or (len(own.indices) == 1 and name in self.formula.inputs and mixing)
            if letter in taken or (is_generic and letter in "ikl" and "j" not in in_use):  # as in ∂p_i/∂z_j
                others = in_use - set(getattr(index.size, "letters", ()))
                letter = unused_letter("jkl", {*taken, *others, *(avoided if len(own.indices) > 1 else ())})
            taken.append(letter)
            indices.append(Index(letter, index.size))
        return own.at(*indices)

    def _shared_axes(self, user: Definition, name: str) -> dict[int, Index]:
        """The axes of `name` that `user` only passes through, as with the examples of a batch. The chain rule
        needs no sum over these."""
        uses = [part.indices for part in walk(user.body) if isinstance(part, Entry) and part.name == name]
        shared: dict[int, Index] = {}
        for axis, index in enumerate(uses[0] if user.name != self.output.name else ()):
            is_constant = all(indices[axis] == index for indices in uses)
            if is_constant and index in user.entry.indices and index not in shared.values():
                shared[axis] = index
        return shared

    def _path(self, user: Definition, target: Entry) -> _Path:
        letters = {own: target.indices[axis] for axis, own in self._shared_axes(user, target.name).items()}
        summed = [] if user.name == self.output.name else [i for i in user.entry.indices if i not in letters]
        taken = [index.name for index in (*self.output.indices, *target.indices)]
        for index in summed:
            taken.append(self.simplifier.printer.letter(index.size, taken))
            letters[index] = Index(taken[-1], index.size)
        indices = [letters.get(index, index) for index in user.entry.indices]
        held = sorted((names(user.body) & self.formula.downstream(target.name)) - {target.name})
        local = self._local(Partial(user.entry.at(*indices), target, *held), user.at(*indices))
        return _Path(user.entry.at(*indices), [letters[index] for index in summed], local)

    def _local(self, derivative: Partial, body: Expr) -> Chain:
        """Differentiate one definition. The first rule beyond linearity gets a line; the rest share one."""
        work = Chain(derivative)
        held = ", ".join(f"${name}$" for name in derivative.held)
        reason = f"definition of ${derivative.of.name}$" + (f", with {held} held fixed" if held else "")
        work.go("definition", reason, Partial(body, derivative.wrt, *derivative.held))
        steps = apply_rules(work.end)
        main = [k for k, step in enumerate(steps) if step.rule not in (linearity.name, entry.name)]
        if main:
            first = steps[main[0]]
            cut = main[0] + 1 if len(main) > 1 else len(steps)
            work.follow(steps[:cut], first.rule, first.rule if cut > 1 else first.reason)
            repeats_the_body = body.is_Function or (body.is_Pow and body.exp != -1)
            if cut < len(steps) and repeats_the_body:
                fold = folding(self.formula.defined[derivative.of.name])
                work.go(fold.rule, fold.reason, fold.apply(work.end))
            work.follow(apply_rules(work.end), "differentiate the parts", "differentiate each part")
        else:
            work.follow(steps, linearity.name, linearity.reason)
        return self.simplifier.simplify(work)

    def _chain_rule(self, target: Entry, paths: list[_Path]) -> Chain:
        """Sum over the paths. Earlier results are written out where that simplifies, and named where not."""
        written_out = self._combine(target, paths, {})
        helpers: dict[str, tuple[Definition, Expr]] = {}
        for name in (path.user.name for path in paths if path.user.name in self.adjoints):
            if not self.adjoints[name].chain.named and length(self.adjoints[name].value) > _SHORT:
                helpers[name] = self._helper(name, [helper.name for helper, _ in helpers.values()])
        if not helpers:
            return written_out
        lengths = [length(helper.body) for helper, _ in helpers.values()]
        cost = _cost(written_out.end)
        if cost <= max(lengths) + NAME_COST:
            return written_out
        named = self._combine(target, paths, {name: value for name, (_, value) in helpers.items()})
        uses = Counter(part.name for part in walk(named.end) if isinstance(part, Entry))
        repeats_a_sum = any(uses[helper.name] > 1 and height(helper.body) for helper, _ in helpers.values())
        named_cost = _cost(named.end) + sum(lengths) + NAME_COST * len(lengths)
        if cost <= min(_LINE, named_cost - _REPEATED_SUM * repeats_a_sum):
            return written_out
        for name, (helper, value) in helpers.items():
            self.adjoints[name].chain.named, self.adjoints[name].value = helper, value
            self.simplifier.add_helper(helper)
        return named

    def _helper(self, name: str, others: list[str]) -> tuple[Definition, Expr]:
        """A name for the derivative by `name`, and that derivative in terms of it. A denominator such as p in
        ∂L/∂p stays outside the helper: it will cancel, and inside it would overflow first."""
        adjoint = self.adjoints[name]
        own = Entry(name, *adjoint.indices)
        below: dict[Expr, Expr] = {}
        for base, exponent in (item for monomial in normal(adjoint.value) for item in monomial):
            if base in (own, 1 - own, own - 1) and exponent.is_Integer and exponent < 0:
                below[base] = max(-exponent, below.get(base, S.Zero))
        scale = term(S.One, below.items())
        simple = re.fullmatch(r"(\\[a-zA-Z]+|[a-zA-Z])((?:[_^]\{.*\})?)", name)
        bar = [rf"\bar{{{simple[1]}}}{simple[2]}"] if simple and not below and not self.output.indices else []
        helper = Entry(new_name(self.simplifier.formula, bar, others), *self.output.indices, *adjoint.indices)
        return Definition(helper, tidy(scale * adjoint.value) if below else adjoint.value), helper / scale

    def _combine(self, target: Entry, paths: list[_Path], values: dict[str, Expr]) -> Chain:
        symbolic, substituted = [], []
        for place, path in enumerate(paths):
            if path.user.name == self.output.name:
                symbolic.append(path.local.start)
                substituted.append(Group(path.local.end, S(2 * place)))
                continue
            adjoint = self.adjoints[path.user.name]
            letters = dict(zip(adjoint.indices, path.user.indices, strict=True))
            outer = rename(values.get(path.user.name, adjoint.value), letters)
            symbolic.append(Total.over(Partial(self.output, path.user) * path.local.start, *path.summed))
            product = Group(outer, S(2 * place)) * Group(path.local.end, S(2 * place + 1))
            is_plain = isinstance(outer, Entry) and isinstance(path.local.end, Entry) and len(paths) == 1
            substituted.append(Total.over(outer * path.local.end if is_plain else product, *path.summed))
        work = Chain(Partial(self.output, target))
        through = ", ".join(f"${path.user.name}$" for path in paths if path.user.name != self.output.name)
        work.go("chain rule", f"chain rule through {through}", Add(*symbolic))
        work.go("substitute", "insert the results above", Add(*substituted))
        return self.simplifier.simplify(work)


def _cost(expr: Expr) -> int:
    return length(expr) + _NESTED_SUM * max(0, height(expr) - 1)
