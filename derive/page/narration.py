"""The steps of a page in their order, with the sentences between them and the numbers of their results."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import count

from derive.core.names import in_words
from derive.core.nodes import Delta, Entry, Guard, Stopped, names
from derive.document import Block, Calculation, Equations, Paragraph, Reference, Text, prose
from derive.engine.checking import check_steps
from derive.engine.steps import Chain, Path, Step
from derive.page.index_steps import as_calculation
from derive.page.matrix_steps import InMatrices
from derive.page.one_step import plain_chains
from derive.page.voice import Voice


class Narrator:
    def __init__(self, voice: Voice) -> None:
        self.voice, self.worked, self.printer = voice, voice.worked, voice.printer
        self.chains = plain_chains(voice.worked)
        self._next = count(1)
        self._numbers: dict[Chain, int] = {}
        self._stated = {left.name for left, _ in self.worked.sides if isinstance(left, Entry)}
        self._said: set[str] = set()

    def numbered(self, equations: Equations) -> Equations:
        numbers = [next(self._next) for _ in equations.lines]
        return replace(equations, first_number=min(numbers, default=None))

    def blocks(self) -> Iterator[Block]:
        yield from self._inner_parts()
        in_matrices = self._in_matrices()
        folded = {path.local for chain in in_matrices for path in chain.paths}
        for chain in (chain for chain in self.chains if chain not in folded):
            whole, explain = in_matrices.get(chain), partial(self._explain, chain)
            purpose = self._purpose(chain, bool(whole))
            yield Paragraph(prose(" ".join([*self._once(self._new_notation(chain, bool(whole))), purpose])))
            shown = (
                whole.calculation(explain) if whole else as_calculation(chain.steps, self.printer, explain)
            )
            self._numbers[chain] = next(self._next)
            yield replace(self._with_its_name(shown, chain, whole), number=self._numbers[chain])
            if chain.named and chain.named.body != chain.end:
                has_guard = any(isinstance(factor, Guard) for factor in chain.end.args)
                aside = "its condition" if has_guard else "the denominator, which will cancel"
                yield Paragraph(f"Without {aside}, this is")
                yield self.numbered(Equations([self.voice.definition(chain.named)]))

    def _in_matrices(self) -> dict[Chain, InMatrices]:
        if not self.voice.in_matrices:
            return {}
        local = {path.local for chain in self.chains for path in chain.paths}
        forms = (InMatrices.of(chain, self.voice) for chain in self.chains if chain not in local)
        found = {form.chain: form for form in forms if form}
        if new := [form.pulled for form in found.values() if form.pulled]:
            check_steps(self.worked.formula, new)
        return found

    def _inner_parts(self) -> Iterator[Block]:
        worked = self.worked
        named = {chain.named.name for chain in self.chains if chain.named}
        late = {name for step in worked.steps if step.rule == "name a part" for name in names(step.after)}
        changed = [
            d
            for d in worked.formula.definitions
            if d != worked.given.defined.get(d.name) and d.name not in named
        ]
        used = set().union(*(names(definition.body) for definition in changed))
        if first := [d for d in changed if d.name not in late or d.name in used]:
            yield Paragraph("Name the inner parts, so that the chain rule can take them one at a time:")
            yield self.numbered(Equations(list(map(self.voice.definition, first))))

    def _with_its_name(self, shown: Calculation, chain: Chain, whole: InMatrices | None) -> Calculation:
        if not chain.named or chain.named.body != chain.end:
            return shown
        entry = chain.named.entry
        name = whole.layout.write(entry) if whole else self.printer(entry)
        return replace(shown, left=f"{name} = {shown.left}")

    def _explain(self, chain: Chain, step: Step) -> Text:
        if step.rule == "name a part" and (new := (names(step.after) - names(step.before)) & self._stated):
            return prose(f"by the definition of ${min(new)}$")
        used = [c for path in chain.paths for c in (path.outer, path.local) if c in self._numbers]
        if step.rule != "substitute" or not used:
            return prose(step.reason)
        *others, last = map(Reference, sorted({self._numbers[c] for c in used if c}))
        listed = [piece for other in others for piece in (other, ", ")]
        return (
            "chain rule, with " if step is chain.steps[0] else "insert ",
            *listed[:-1],
            " and " * bool(others),
            last,
        )

    def _once(self, sentences: Iterator[str]) -> Iterator[str]:
        for sentence in sentences:
            if sentence not in self._said:
                self._said.add(sentence)
                yield sentence

    def _new_notation(self, chain: Chain, is_whole: bool) -> Iterator[str]:
        used = set().union(*(names(step.after) for step in chain.steps))
        meanings = (  # the adjoints of a recurrence are used before they are worked out
            f"${other.named.name}$ for ${self.voice.bare(other.start)}$"
            for other in self.chains
            if other.named and other.named.body == other.end and (other is chain or other.named.name in used)
        )
        if new := list(self._once(meanings)):
            yield f"Write {in_words(new)}."
        if chain.named and (recurrence := self.worked.formula.recurrence_of.get(chain.named.name)):
            order = (
                "from the last step back to the first" if recurrence.backwards else "from the first step on"
            )
            yield f"This runs {order}."
        if is_whole:
            return
        has_deltas = any(step.after.has(Delta) for step in chain.steps)
        if has_deltas and r"\delta" not in self.worked.formula.entries:
            yield r"The Kronecker delta $\delta_{ij}$ is $1$ if its indices are equal, and $0$ otherwise."
        if chain.steps[0].before.has(Stopped):
            yield r"What stands in $\operatorname{sg}$ is held fixed."
        if chain.start.held:
            yield "A name after a bar is held fixed."

    def _purpose(self, chain: Chain, is_whole: bool) -> str:
        of, wrt = chain.start.of.name, chain.start.wrt.name
        if chain.steps[0].rule == "name":
            return f"That is the derivative by ${wrt}$:"
        if not chain.paths:
            what = "one step of " * (of in self.worked.formula.recurrence_of)
            where = ", where it stands directly" * bool(chain.start.held)
            return f"Differentiate {what}${of}$ by ${wrt}${where}:"
        onward = [p for p in chain.paths if p.user.name != of or of in self.worked.formula.recurrence_of]
        through = in_words(["its later steps" if p.user.name == wrt else f"${p.user.name}$" for p in onward])
        route = f"${wrt}$ reaches ${of}$ {'directly and ' * (onward != chain.paths)}through {through}"
        if is_whole or chain.steps[0].rule != "chain rule" or not (onward and onward[0].user.indices):
            return f"{route}:"
        return f"{route}. {self._why_these_sums(onward, chain)}:"

    def _why_these_sums(self, paths: list[Path], chain: Chain) -> str:
        path = next((path for path in paths if len(path.summed) < len(path.user.indices)), paths[0])
        source, user = self.printer(chain.start.wrt), self.printer(path.user)
        summed = in_words([f"${index.name}$" for index in path.summed])
        kept = in_words([f"${index.name}$" for index in path.user.indices if index not in path.summed])
        if not kept:
            return f"Each entry of ${path.user.name}$ may change with ${source}$, so we sum over {summed}"
        if not summed:
            return f"Of ${path.user.name}$, only ${user}$ changes with ${source}$, so there is no sum over it"
        return f"Only the ${user}$ with the same {kept} change with ${source}$, so we sum over {summed} alone"
