"""The paths from a variable to the output, and the local derivative along each edge."""

from collections import defaultdict

from sympy import Expr, Mul

from derive.core.formula import Definition, Formula
from derive.core.names import unused_letter
from derive.core.nodes import (
    Entry,
    Index,
    OneStep,
    Partial,
    Total,
    moving_names,
    walk,
)
from derive.engine.helpers import (
    folding,
)
from derive.engine.rules import apply_rules, entry, linearity
from derive.engine.simplifier import Simplifier
from derive.engine.steps import Chain, Path

_PLAIN_RULES = (linearity.name, entry.name)


class Dependencies:
    def __init__(self, simplifier: Simplifier, of: str, *wrt: str) -> None:
        self.simplifier, self.formula = simplifier, simplifier.formula
        self.output = self.formula.entries[of]
        self.active = _between(self.formula, of, wrt)
        self.users: dict[str, list[Definition]] = defaultdict(list)
        for definition in self.active:
            for name in _moved_by(definition, self.formula):
                self.users[name].append(definition)

    def paths_from(self, target: Entry) -> list[Path]:
        return [self._path(user, target) for user in self.users[target.name]]

    def is_end(self, name: str) -> bool:
        """Whether it is the output, and nothing leads on from it."""
        return name == self.output.name and name not in self.formula.recurrence_of

    def target(self, name: str) -> Entry:
        """The entry to differentiate by, in the user's own letters where they are free."""
        own = self.formula.entries[name]
        in_use = {*self.formula.entries, *(x for s in self.formula.sizes for x in (s.name, *s.letters))}
        taken, indices = [index.name for index in self.output.indices], []
        for axis, index in enumerate(own.indices):
            letter, avoided = index.name, {*taken, *(other.name for other in own.indices)}
            mixing = [user for user in self.users[name] if axis not in self._shared_axes(user, name)]
            is_mixed = any(index.size in user.entry.shape for user in mixing)
            is_generic = is_mixed or (len(own.indices) == 1 and name in self.formula.inputs and mixing)
            is_generic = is_generic and index.size not in self.formula.listed_sizes
            if letter in taken or (is_generic and letter in "ikl" and "j" not in in_use):  # as in ∂p_i/∂z_j
                others = in_use - set(getattr(index.size, "letters", ()))
                letter = unused_letter(
                    _next_to(letter), {*taken, *others, *(avoided if len(own.indices) > 1 else ())}
                )
            taken.append(letter)
            indices.append(Index(letter, index.size))
        return own.at(*indices)

    def _shared_axes(self, user: Definition, name: str) -> dict[int, Index]:
        """The axes of `name` that `user` only passes through, as with the examples of a batch. The chain rule
        needs no sum over these."""
        uses = [part.indices for part in walk(user.body) if isinstance(part, Entry) and part.name == name]
        shared: dict[int, Index] = {}
        for axis, index in enumerate(uses[0] if uses and not self.is_end(user.name) else ()):
            is_constant = all(indices[axis] == index for indices in uses)
            is_whole_axis = (
                index in user.entry.indices and index.size == self.formula.entries[name].shape[axis]
            )
            if is_constant and is_whole_axis and index not in shared.values():
                shared[axis] = index
        return shared

    def _path(self, user: Definition, target: Entry) -> Path:
        letters = {own: target.indices[axis] for axis, own in self._shared_axes(user, target.name).items()}
        summed = [] if self.is_end(user.name) else [i for i in user.entry.indices if i not in letters]
        taken = [index.name for index in (*self.output.indices, *target.indices)]
        for index in summed:
            taken.append(self.simplifier.printer.letter(index.size, taken))
            letters[index] = Index(taken[-1], index.size)
        indices = [letters.get(index, index) for index in user.entry.indices]
        held = set(moving_names(user.body)) & self.formula.downstream(target.name)
        held -= set() if target.name in self.formula.recurrence_of else {target.name}
        kind = OneStep if user.name in self.formula.recurrence_of and held else Partial
        local = self._local(kind(user.entry.at(*indices), target, *sorted(held)), user.at(*indices))
        return Path(user.entry.at(*indices), [letters[index] for index in summed], local)

    def _local(self, derivative: Partial, body: Expr) -> Chain:
        """Differentiate one definition. The first rule beyond linearity gets a line; the rest share one."""
        work = Chain(derivative)
        others = (f"${name}$" for name in derivative.held if name != derivative.wrt.name)
        held = "all else" if isinstance(derivative, OneStep) else ", ".join(others)
        reason = f"definition of ${derivative.of.name}$" + (f", with {held} held fixed" if held else "")
        work.go("definition", reason, Partial(body, derivative.wrt, *derivative.held))
        steps = apply_rules(work.end, self.formula)
        main = [k for k, step in enumerate(steps) if step.rule not in _PLAIN_RULES]
        if main:
            first = steps[main[0]]
            cut = main[0] + 1 if len(main) > 1 else len(steps)
            work.follow(steps[:cut], first.rule, first.reason)
            repeats_the_body = body.is_Function or (body.is_Pow and body.exp != -1)
            if cut < len(steps) and repeats_the_body:
                fold = folding(self.formula.defined[derivative.of.name])
                work.go(fold.rule, fold.reason, fold.apply(work.end))
            rest = apply_rules(work.end, self.formula)
            reasons = list(dict.fromkeys(step.reason for step in rest if step.rule not in _PLAIN_RULES))
            why = "; ".join(reasons) if len(reasons) in (1, 2) else "differentiate each part"
            work.follow(rest, "differentiate the parts" if reasons else linearity.name, why)
        else:
            has_terms = any(part.is_Add or isinstance(part, Total) for part in Mul.make_args(body))
            why = linearity.reason if has_terms else f"it is linear in ${derivative.wrt.name}$"
            work.follow(steps, linearity.name, why)
        return self.simplifier.simplify(work)


def _moved_by(definition: Definition, formula: Formula) -> set[str]:
    direct = moving_names(definition.body)
    return {*direct, *filter(None, map(formula.start_of.get, direct))}


def _between(formula: Formula, output: str, wrt: tuple[str, ...]) -> list[Definition]:
    """The definitions that carry a slope from the variable to the output, last one first."""
    sources = {definition.name: _moved_by(definition, formula) for definition in formula.needed([output])}
    after, before, count = {*wrt}, {output}, 0
    while count < (count := len(after) + len(before)):  # a recurrence takes more than one sweep
        for name in sources:
            after |= {name} if sources[name] & after else set()
        for name in reversed(sources):
            before |= sources[name] if name in before else set()
    return [formula.defined[name] for name in reversed(sources) if name in after and name in before]


def _next_to(letter: str) -> str:
    return {"t": "suv", "l": "mjk"}.get(letter, "jkl")
