"""Steps in matrices. Each is one or more of the engine's steps, which become its finer ones."""

from collections.abc import Sequence
from dataclasses import dataclass

from sympy import Add, S

from derive.core.formula import Formula
from derive.core.nodes import Partial, Total, names
from derive.document import Calculation, MathRow, Text
from derive.document.model import pieces
from derive.engine.factoring import tidy
from derive.engine.matrix_form import Layout, layouts
from derive.engine.steps import Chain, Step
from derive.page.index_steps import Explain, as_calculation, is_raw
from derive.page.voice import Voice

# These only move indices and factors about, so a step in matrices that has more to say leaves them out.
_CLERICAL = ("collapse a delta", "multiply", "collect", "edges", "linearity")


@dataclass(frozen=True)
class InMatrices:
    """A chain whose end has a matrix form."""

    chain: Chain
    layout: Layout
    pulled: Step | None  # the chain rule with its local derivatives put in, which is new and needs a check
    voice: Voice

    @classmethod
    def of(cls, chain: Chain, voice: Voice) -> "InMatrices | None":
        """None also where the chain rule crosses a definition in indices, and has no matrix form."""
        candidates = layouts(chain.start, voice.printer, voice.worked.symmetries)
        if not (layout := next((layout for layout in candidates if layout.write(chain.end)), None)):
            return None
        pulled = _pulled(chain, voice.worked.formula)
        if not pulled or layout.write(pulled.after):
            return cls(chain, layout, pulled, voice)
        return (
            cls(chain, layout, None, voice) if all(voice.is_whole(p.user.name) for p in chain.paths) else None
        )

    def calculation(self, explain: Explain) -> Calculation:
        printer, rows = self.voice.printer, list[MathRow]()
        for text, steps, repeats in self._rows():
            finer = [as_calculation([*steps, *repeats], printer, explain, self.chain.start)]
            if not rows:
                finer[:0] = [
                    as_calculation(path.local.steps, printer) for path in self.chain.paths if path.local.steps
                ]
            is_one_step = not (finer[1:] or steps[1:] or repeats or steps[0].substeps)
            rows.append(MathRow(text, self._reason(steps, explain), [] if is_one_step else finer))
        return Calculation(self.layout.left, rows)

    def _rows(self) -> list[tuple[str, list[Step], list[Step]]]:
        """Each form that differs from the one before, the steps that lead to it, and those that keep it."""
        steps = list(self.chain.steps)
        steps[1:1] = [self.pulled] if self.pulled else []
        rows: list[tuple[str, list[Step], list[Step]]] = []
        pending: list[Step] = []
        for place, step in enumerate(steps):
            pending.append(step)
            if not (text := self._text(step, steps[place + 1 :])):
                continue
            if not rows or rows[-1][0] != text:
                rows.append((text, pending, []))
            elif step.after != [*rows[-1][1], *rows[-1][2]][-1].after:
                rows[-1][2].extend(pending)
            pending = []
        return rows

    def _text(self, step: Step, later: list[Step]) -> str | None:
        if later and is_raw(step):
            return None
        shows_the_body = not self.chain.paths and self.voice.is_whole(self.chain.start.of.name)
        if step.after.has(Partial) and step is not self.pulled and not shows_the_body:
            return None
        is_early = step.after.has(Partial) or any(other.rule == "symmetry" for other in later)
        return (self.layout.literal if is_early else self.layout).write(step.after)

    def _reason(self, steps: Sequence[Step], explain: Explain) -> Text:
        """What the steps did, as far as it shows in matrices."""
        idle = (*_CLERICAL, *["substitute"] * (steps[0].rule == "chain rule" and not self._inserts_a_result))
        telling = [step for step in steps if step.rule not in idle] or steps[:1]
        reasons = list(dict.fromkeys(tuple(pieces(explain(step))) for step in telling))
        return tuple(piece for reason in reasons for piece in ("; ", *reason))[1:]

    @property
    def _inserts_a_result(self) -> bool:
        return any(path.outer and not path.outer.named for path in self.chain.paths)


def _pulled(chain: Chain, formula: Formula) -> Step | None:
    """∂L/∂x = Wᵀ ∂L/∂z: the rule that carries a gradient back through one definition."""
    output, terms = chain.start.of, []
    if not chain.paths or any(path.user.name in formula.recurrence_of for path in chain.paths):
        return None
    for path in chain.paths:
        by_user = Partial(output, path.user) if path.outer else S.One
        if path.outer and (named := path.outer.named) and named.body == path.outer.end:
            is_used = named.name in names(chain.steps[1].after)
            by_user = named.entry.at(*output.indices, *path.user.indices) if is_used else by_user
        terms.append(tidy(Total.over(by_user * path.local.end, *path.summed)))
    return Step("collect", "insert the local derivatives", chain.steps[0].after, Add(*terms))
