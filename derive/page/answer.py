"""The top of a page: the formula as it was read, and the result."""

from collections.abc import Iterable, Iterator

from derive.core.latex import Printer
from derive.core.names import in_words
from derive.core.nodes import Arbitrary, Partial
from derive.core.ranges import is_derived
from derive.document import Block, Equations, Paragraph, prose
from derive.page.voice import Voice


def given(voice: Voice, remark: str = "") -> Iterator[Block]:
    formula = voice.worked.given
    printer = Printer(formula)
    yield Paragraph("Let")
    yield Equations(list(map(voice.definition, formula.definitions)))
    by_space: dict[str, list[str]] = {}
    for name in formula.inputs:
        by_space.setdefault(_space(name, printer), []).append(name)
    shapes = in_words([rf"${', '.join(names)} \in {space}$" for space, names in by_space.items()])
    facts = in_words([f"${voice.assumption(assumption)}$" for assumption in formula.assumptions])
    yield _paragraph([f"with {shapes}.", *_readings(printer), remark, f"We assume {facts}." * bool(facts)])


def result(voice: Voice) -> Iterator[Block]:
    worked = voice.worked
    indexed, count = worked.equations(), len(worked.derivatives)
    whole = [form or line for form, line in zip(worked.matrix_forms, indexed, strict=True)]
    lines = whole if voice.in_matrices else indexed
    helpers = {left.name for left, _ in worked.sides[:-count]}
    meanings = [
        f"${chain.named.name}$ for ${voice.bare(chain.start)}$"
        for chain in worked.chains
        if chain.named and chain.named.name in helpers and chain.named.body == chain.end
    ]
    if helpers:
        yield _paragraph([f"Writing {in_words(meanings)}, we find" if meanings else "Define"])
        yield Equations(lines[:-count])
    yield Paragraph("and" if meanings else "Then")
    yield Equations(lines[-count:], boxed=True)
    if not voice.in_matrices and worked.matrix_equations() not in ([], indexed):
        yield Paragraph("In matrix form:")
        yield Equations([line for line in whole if line not in indexed])
    if notes := [*_rows(voice), *worked.conventions, *worked.caveats, *_mixed(worked.symbol)]:
        yield _paragraph(notes)


def _paragraph(sentences: Iterable[str]) -> Paragraph:
    return Paragraph(prose(" ".join(filter(None, sentences))))


def _space(name: str, printer: Printer) -> str:
    formula = printer.formula
    sizes = r" \times ".join(map(printer, formula.inputs[name].shape))
    numbers = r"\mathbb{N}" if name in formula.labels else r"\mathbb{R}"
    return f"{numbers}^{{{sizes}}}" if sizes else numbers


def _readings(printer: Printer) -> Iterator[str]:
    """What the equations alone do not say."""
    formula = printer.formula
    for name, size in formula.labels.items():
        subject = f"Each entry of ${name}$" if formula.inputs[name].indices else f"${name}$"
        yield f"{subject} picks one of ${printer(size)}$ places; code counts them from 0."
    for size in formula.sizes:
        if size.named and is_derived(size):
            yield f"${size.name} = {printer(size.length)}$, so that all the entries exist."
        if is_derived(size) and size.first != 1 and size.letters:
            yield f"The index ${size.letters[0]}$ counts from ${printer(size.first)}$."
    for name, start in formula.start_of.items():
        yield f"Before its first step, ${name}$ is ${start}$."
    functions = {part.name for definition in formula.definitions for part in definition.body.atoms(Arbitrary)}
    if functions:
        subject = in_words([f"${name}$" for name in sorted(functions)])
        yield f"{subject} may be any smooth function{'s' * (len(functions) > 1)}."


def _rows(voice: Voice) -> Iterator[str]:
    """What a single index on a matrix means, if a matrix form has one."""
    worked, forms = voice.worked, " ".join(filter(None, voice.worked.matrix_forms))
    for entry in worked.formula.entries.values() if worked.matrix_equations() else ():
        is_known = entry.name in worked.given.notation.by_rows or set(entry.shape) & worked.given.listed_sizes
        if len(entry.indices) == 2 and not is_known:
            row = voice.printer(entry.at(entry.indices[0]))
            if f"{row} " in f"{forms} " or f"{row}^" in forms or f"{row})" in forms:
                yield f"With one index, as in ${row}$, a matrix stands for that row of it, as a vector."
                return


def _mixed(symbol: Partial) -> Iterator[str]:
    inner, last = symbol.of, symbol.wrt.name
    if isinstance(inner, Partial) and inner.wrt.name != last:
        yield (
            f"This is a mixed second derivative. For the gradients by ${inner.wrt.name}$ and by ${last}$, "
            "use backward_pass, or --backward."
        )
