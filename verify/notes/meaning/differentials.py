"""The ways to write a derivative: ∂a/∂b, ∂/∂b in front of something, and ∇."""

from collections.abc import Callable

from derive.syntax import tree
from verify.notes.meaning.scripts import Scripted, items_of, stem_of, unwrap
from verify.notes.meaning.terms import Term, Unreadable, bare, either, name, names_in, node, product, walk

MAX_NESTED = 6
PARTIAL = tree.Symbol("partial", "operator")

Read = Callable[[tuple[tree.Node, ...]], Term]


def is_derivative(fraction: tree.Fraction) -> bool:
    above, below = items_of(fraction.numerator), items_of(fraction.denominator)
    if len(below) < 2 or unwrap(above[0]).subs or unwrap(below[0]).subs:
        return False
    signs = {stem_of(above[0]), stem_of(below[0])}
    return signs <= {"partial", "d"} or signs == {"delta"}


def fraction_variables(fraction: tree.Fraction, read: Read) -> list[Term]:
    """By what the fraction differentiates, outermost first."""
    order, below = unwrap(items_of(fraction.numerator)[0]).sups, items_of(fraction.denominator)
    starts = [0, *(at for at in range(2, len(below) - 1) if below[at] == below[0])]
    variables = [read(below[start + 1 : end]) for start, end in zip(starts, [*starts[1:], None], strict=True)]
    if order == [tree.Number("2")] and len(variables) == 1 and bare(variables[0]).kind == "power":
        return [bare(variables[0]).parts[0]] * 2
    if len(variables) != (2 if order else 1):
        raise Unreadable("the order of a derivative is not understood")
    return variables


def gradient_variables(nabla: Scripted, operand: list[Term], read: Read) -> list[Term]:
    labels = {term.label for factor in operand for term in names_in(factor) if term.is_variable}
    if nabla.subs:
        variable = read(items_of(nabla.subs[0]))
    elif operand and len(bare(operand[0]).arguments) == 1 and bare(bare(operand[0]).arguments[0]).is_variable:
        variable = bare(operand[0]).arguments[0]
    elif len(labels) == 1:
        variable = name(labels.pop())
    else:
        raise Unreadable("the gradient does not say by what")
    return [variable] * (2 if nabla.sups == [tree.Number("2")] else 1)


def differentiated(of: Term, variables: list[Term]) -> Term:
    for variable in map(bare, reversed(variables)):
        of = node("derivative", of, variable.parts[0] if variable.kind == "transpose" else variable)
    return of


def applied(variables: list[Term], factors: list[Term]) -> Term:
    """A derivative operator covers the next factor, or all up to the next derivative."""
    if not factors:
        raise Unreadable("a derivative operator has nothing to act on")
    if sum(part.kind == "derivative" for part in walk(factors[0])) > MAX_NESTED:
        raise Unreadable(f"more than {MAX_NESTED} derivatives stand inside a derivative")
    end = next((at for at in range(1, len(factors)) if bare(factors[at]).kind == "derivative"), len(factors))
    narrow, wide = (
        product([differentiated(product(factors[:at]), variables), *factors[at:]]) for at in (1, end)
    )
    is_narrow = factors[0].kind == "group" and not all(factor.kind == "group" for factor in factors[:end])
    return either("operator", *((narrow, wide) if is_narrow else (wide, narrow)))
