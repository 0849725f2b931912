"""A derivation as a document: the result with what it is of, then the steps, the checks and the code."""

from collections.abc import Iterator

from derive.core.nodes import Entry, Guard
from derive.document import Block, Code, Document, Equations, Heading, Paragraph, Text, prose
from derive.engine.checking import POINTS
from derive.engine.worked import Worked
from derive.page.answer import given, result
from derive.page.index_steps import as_calculation
from derive.page.narration import Narrator
from derive.page.voice import Voice

__all__ = ["as_calculation", "derivation_page", "layer_page"]


def derivation_page(worked: Worked, title: Text = "", about: Text = "", code: str = "") -> Document:
    voice = Voice(worked)
    opening: list[Block] = [Paragraph(about)] if about else []
    blocks = _numbered([*opening, Heading("Result"), *given(voice), *result(voice)], voice)
    return Document(
        title or prose(f"The derivative ${voice.bare(worked.symbol)}$"), [*blocks, *_closing(voice, code)]
    )


def layer_page(worked: Worked, output: Entry, upstream: Entry, saved: str, code: str = "") -> Document:
    """The page of a whole backward pass. `saved` says what its code keeps from the forward pass."""
    voice, loss = Voice(worked), worked.value.name
    seed = (
        f"The last line stands for all that comes after the layer: ${upstream.name}$ is the gradient of a "
        f"loss ${loss}$ by ${output.name}$, which the backward pass is given."
    )
    blocks = _numbered([Heading("Result"), *given(voice, seed * bool(output.indices)), *result(voice)], voice)
    blocks += [Heading("What is saved"), Paragraph(prose(saved), aside=True)] if saved else []
    return Document(prose(f"The backward pass of ${output.name}$"), [*blocks, *_closing(voice, code)])


def _numbered(answer: list[Block], voice: Voice) -> list[Block]:
    """The answer and the steps after it, with their equations numbered."""
    narrator = Narrator(voice)
    blocks: list[Block] = []
    for block in answer:
        blocks.append(narrator.numbered(block) if isinstance(block, Equations) else block)
    return [*blocks, Heading("Steps"), *narrator.blocks()]


def _closing(voice: Voice, code: str) -> Iterator[Block]:
    has_cases = any(definition.body.has(Guard) for definition in voice.worked.given.definitions)
    yield Heading("Checks")
    yield Paragraph(
        f"Every step was evaluated{' entry by entry' * voice.in_matrices} at up to {POINTS} random points of "
        f"different sizes {'(and at more, to reach further cases) ' * has_cases}in 60-digit arithmetic, with "
        "each derivative taken by central differences. All agree to 12 digits.",
        aside=True,
    )
    if code:
        yield from (Heading("NumPy code"), Code(code))
