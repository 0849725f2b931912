"""A derivation as a document: what is given, the steps, the result, the checks and the code."""

from collections.abc import Iterator, Sequence

from sympy import Expr

from derive import document
from derive.core.formula import Definition, Formula
from derive.core.latex import Printer
from derive.core.nodes import Arbitrary, Entry, Guard, OneStep, Partial, free_indices, names
from derive.core.ranges import is_derived
from derive.document import Block, Bullets, Code, Document, Equations, Heading, Paragraph, Text, prose
from derive.engine.checking import POINTS
from derive.engine.matrix_form import without_indices
from derive.engine.steps import Chain, Step
from derive.engine.worked import Worked


def derivation_page(
    derivations: Sequence[Worked], title: Text = "", about: Text = "", code: str = ""
) -> Document:
    """One page for one or more derivatives of the same formula. Steps that they share are shown once."""
    first = derivations[0]
    blocks: list[Block] = [Paragraph(about)] if about else []
    blocks += [Heading("Given"), *_given(first.given)]
    shown: list[Chain] = []
    for worked in derivations:
        subject = f" for ${_bare(worked.symbol, worked.printer)}$" if len(derivations) > 1 else ""
        blocks += [Heading(prose(f"Steps{subject}")), *_steps(worked, shown)]
        blocks += [Heading(prose(f"Result{subject}")), *_result(worked)]
    blocks += _checks(first.given)
    blocks += [Heading("NumPy code"), Code(code)] if code else []
    return Document(title or prose(f"The derivative ${_bare(first.symbol, first.printer)}$"), blocks)


def layer_page(worked: Worked, output: Entry, upstream: Entry, saved: str, code: str = "") -> Document:
    """The page of a whole backward pass. `saved` says what its code keeps from the forward pass."""
    blocks: list[Block] = [Heading("Given"), *_given(worked.given)]
    if output.indices:
        loss, arriving = worked.value.name, upstream.name
        seed = (
            f"The last line stands for all that comes after the layer: ${arriving}$ is the gradient of a "
            f"loss ${loss}$ by ${output.name}$, which the backward pass is given."
        )
        blocks.append(Paragraph(prose(seed)))
    blocks += [Heading("Steps"), *_steps(worked, []), Heading("Result"), *_result(worked)]
    blocks += [Heading("What is saved"), Paragraph(prose(saved))] if saved else []
    blocks += _checks(worked.given)
    blocks += [Heading("NumPy code"), Code(code)] if code else []
    return Document(prose(f"The backward pass of ${output.name}$"), blocks)


def _checks(given: Formula) -> list[Block]:
    more = "(and at more, to reach further cases) " * any(d.body.has(Guard) for d in given.definitions)
    checks = (
        f"Every step, finer ones included, was evaluated at up to {POINTS} random points of different sizes "
        f"{more}"
        "in 60-digit arithmetic, with each derivative taken by central differences. All agree to 12 digits."
    )
    return [Heading("Checks"), Paragraph(checks)]


def _bare(derivative: Expr, printer: Printer) -> str:
    return printer(without_indices(derivative)[0])


def _given(formula: Formula) -> Iterator[Block]:
    printer = Printer(formula)
    yield Equations([printer.statement(definition) for definition in formula.definitions])
    shapes = [f"${name} \\in {_space(name, printer)}$" for name in formula.inputs]
    yield Paragraph(prose(f"The {'inputs are' if len(shapes) > 1 else 'input is'} {in_words(shapes)}."))
    if sentences := list(_readings(printer)):
        yield Paragraph(prose(" ".join(sentences)))
    if formula.assumptions:
        yield Paragraph(
            prose(f"We assume {in_words([f'${printer.statement(a)}$' for a in formula.assumptions])}.")
        )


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


def in_words(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def _steps(worked: Worked, shown: list[Chain]) -> Iterator[Block]:
    printer = worked.printer
    named = {chain.named.name for chain in worked.chains if chain.named}
    late = {
        name
        for chain in worked.chains
        for s in chain.steps
        if s.rule == "name a part"
        for name in names(s.after)
    }
    changed = [
        d for d in worked.formula.definitions if d != worked.given.defined.get(d.name) and d.name not in named
    ]
    first = [
        d for d in changed if d.name not in late or any(d.name in names(other.body) for other in changed)
    ]
    if first:
        yield Paragraph("Name the inner parts, so that the chain rule can take them one at a time.")
        yield Equations([printer.statement(definition) for definition in first])
    announced: list[Chain] = []
    for chain in (chain for chain in worked.chains if chain not in shown):
        # The adjoints of a recurrence are used before they are worked out.
        used = set().union(*(names(step.after) for step in chain.steps))
        early = [c for c in worked.chains if c.named and c.named.name in used and c not in shown + announced]
        sentences = [f"Write ${c.named.name}$ for ${_bare(c.start, printer)}$." for c in early if c.named]
        announced += early
        shown.append(chain)
        yield Paragraph(prose(" ".join([*sentences, _purpose(chain)])))
        yield as_block(chain.steps, printer)
        if chain.named:
            yield Paragraph(prose(_naming(chain, chain.named, worked.formula)))
            yield Equations([printer.statement(chain.named)])


def _naming(chain: Chain, helper: Definition, formula: Formula) -> str:
    if recurrence := formula.recurrence_of.get(helper.name):
        order = "from the last step back to the first" if recurrence.backwards else "from the first step on"
        return f"This is ${helper.name}$, which is worked out {order}."
    if helper.body == chain.end:
        return "Name this."
    if any(isinstance(factor, Guard) for factor in chain.end.args):
        return "Name this, without its condition."
    return "Name this, without the denominator that will cancel."


def _purpose(chain: Chain) -> str:
    of, wrt = chain.start.of.name, chain.start.wrt.name
    if isinstance(chain.start, OneStep):
        return rf"How one step of ${of}$ changes with ${wrt}$, all else held fixed ($\partial^{{+}}$)."
    if chain.steps[0].rule == "name":
        return f"That is how ${of}$ changes with ${wrt}$."
    if chain.steps[0].rule == "chain rule":
        return f"Put the pieces together for how ${of}$ changes with ${wrt}$."
    return f"How ${of}$ changes with ${wrt}${' directly' if chain.start.held else ''}."


def as_block(steps: Sequence[Step], printer: Printer) -> document.Chain:
    """Steps that follow on from each other, with their finer steps."""
    beside = free_indices(steps[0].before)
    rows = [
        document.Step(printer(s.after, beside), prose(s.reason), _finer(s.substeps, printer)) for s in steps
    ]
    return document.Chain(printer(steps[0].before), rows)


def _finer(steps: Sequence[Step], printer: Printer) -> list[document.Chain]:
    runs: list[list[Step]] = []
    for step in steps:
        if runs and runs[-1][-1].after == step.before:
            runs[-1].append(step)
        else:
            runs.append([step])
    return [as_block(run, printer) for run in runs]


def _result(worked: Worked) -> Iterator[Block]:
    equations, matrices = worked.equations(), worked.matrix_equations()
    yield Equations(equations, boxed=True)
    if matrices and matrices != equations:
        yield Paragraph("In matrix form:")
        yield Equations(matrices)
    if notes := [*worked.conventions, *worked.caveats]:
        yield Bullets([prose(note) for note in notes])
    inner, last = worked.symbol.of, worked.symbol.wrt.name
    if isinstance(inner, Partial) and inner.wrt.name != last:
        both = f"For the gradients by ${inner.wrt.name}$ and by ${last}$"
        yield Paragraph(
            prose(f"This is a mixed second derivative. {both}, use backward_pass, or --backward.")
        )
