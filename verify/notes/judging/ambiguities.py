"""Forms that have a second meaning, which the reader does not offer, and so raise no alarm."""

from collections import Counter

from derive.meaning.spelling import base_of, call_brackets, factors_of, name_of, terms_of
from derive.syntax import tree
from derive.syntax.tree import Node
from verify.notes.judging.links import Link
from verify.notes.scoping.forms import has_derivative, is_a_derivative, stems_in
from verify.notes.scoping.outline import derivatives_in
from verify.notes.testing.slips import Slip
from verify.notes.testing.trial import Trial


def ambiguity(link: Link, slip: Slip | None, trial: Trial | None) -> str:
    """The second meaning, or nothing."""
    sides = link.left, link.right
    if link.is_first and _starts_with_a_label(link.left):
        return "the number in brackets may be the number of the equation"
    is_repaired = slip and slip.is_telling and slip.kind != "term"
    if (any(map(_is_a_total_derivative, sides)) and not is_repaired) or _has_both_signs(sides, trial):
        return "∂ may stand for the direct dependence alone in one place, and for all of it in another"
    if stems_in(link.left) != stems_in(link.right) and any(_primes_a_formula(link, side) for side in sides):
        return "a prime on a bracket does not say which variable it is for"
    if any(map(_is_a_constant, terms_of(link.right))) and not has_derivative(link.left):
        return "its constant may take up what is missing"
    return ""


def _is_a_constant(term: Node) -> bool:
    """`C`, `C(β)` or `const`."""
    head, *rest = factors_of(term)
    return name_of(base_of(head)).startswith(("const", "Const")) or (
        name_of(base_of(head)) == "C" and all(map(call_brackets, rest))
    )


def _starts_with_a_label(node: Node) -> bool:
    term = terms_of(node)[0]
    first, *rest = factors_of(term.operands[0] if isinstance(term, tree.Multiply) else term)
    is_bracketed = isinstance(first, tree.Group) and first.bracket == "("
    return bool(rest) and is_bracketed and getattr(getattr(first, "body", None), "text", "").isdigit()


def _is_a_total_derivative(node: Node) -> bool:
    """∂f/∂x + ∂f/∂u ∂u/∂x."""
    terms = [[of for of, _ in derivatives_in(term)] for term in terms_of(node)]
    return any(len(own) == 1 and len(other) > 1 and own[0] in other for own in terms for other in terms)


def _has_both_signs(sides: tuple[Node, Node], trial: Trial | None) -> bool:
    """d/dx and ∂/∂x, where we had to guess what depends on x."""
    fractions = [part for side in sides for part in tree.walk(side) if isinstance(part, tree.Fraction)]
    below = {tuple(factors_of(part.denominator)) for part in fractions if is_a_derivative(part)}
    signs = Counter(variable for _, *rest in below if (variable := tuple(rest)))
    return max(signs.values(), default=0) > 1 and trial is not None and bool(trial.arbitrary)


def _primes_a_formula(link: Link, node: Node) -> bool:
    """`(u³)′` after `u = 5x + 1` may be by u or by x."""
    if link.context.outline.has_primed_transposes:
        return False
    primed = [part for part in tree.walk(node) if isinstance(part, tree.Prime) and call_brackets(part)]
    return any(not version.parameters for version in link.context.needed_before(primed, link.line))
