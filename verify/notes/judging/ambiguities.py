"""Forms that have a second meaning, which the reader does not offer, and so raise no alarm."""

import re
from collections import Counter

from sympy import S, log

from derive.core.contents import atoms, has
from derive.core.nodes import Total, names
from derive.meaning import habits
from derive.meaning.ellipses import DOTS
from derive.meaning.spelling import arguments, base_of, call_brackets, factors_of, name_of, terms_of, written
from derive.syntax import tree
from derive.syntax.tree import Node
from verify.notes.judging.links import Link
from verify.notes.scoping.forms import (
    calls_in,
    defined_name,
    differentiated,
    has_derivative,
    is_a_derivative,
    stems_in,
)
from verify.notes.scoping.outline import derivatives_in
from verify.notes.scoping.versions import Version
from verify.notes.testing.slips import Slip
from verify.notes.testing.trial import Trial


def ambiguity(link: Link, slip: Slip | None, trial: Trial | None) -> str:
    """The second meaning, or nothing."""
    sides = link.left, link.right
    if (link.is_first and _starts_with_a_label(link.left)) or _ends_with_a_label(link):
        return "the number in brackets may be the number of the equation"
    if isinstance(link.left, tree.Multiply) and all(map(_is_a_tuple, (*link.left.operands, link.right))):
        return "its brackets may be shapes"
    if trial and any(_may_be_an_entropy(link, version) for version in trial.setting.versions):
        return "H of a capital may be the entropy of a random variable, and no call of the function H"
    if _has_its_own_brackets(link):
        return "the text gives these brackets a meaning of its own"
    if trial and _has_two_logarithms(trial):
        return "beside ln, its log may be to another base"
    if trial and stems_in(link.right) == {"I"} and has(trial.right, Total):
        return "nothing tells the size of the identity"
    if _has_only_derivatives(link.right) and not (slip and slip.kind in ("sign", "exponent")):
        return "a chain rule depends on what is a function of what, which the text may say in words"
    if _restates_the_function(link, trial) and not (slip and slip.is_coarse):
        return "it may show a new formula for what it differentiates"
    if isinstance(link.left, tree.Prime) and stems_in(link.left) <= habits.CONSTANTS:
        return "the letter may be a constant"
    is_repaired = slip and slip.is_telling and slip.kind != "term" and slip.factor not in (2, S.Half)
    if (any(map(_is_a_total_derivative, sides)) and not is_repaired) or _has_both_signs(sides, trial):
        return "∂ may stand for the direct dependence alone in one place, and for all of it in another"
    if stems_in(link.left) != stems_in(link.right) and any(_primes_a_formula(link, side) for side in sides):
        return "a prime on a bracket does not say which variable it is for"
    (*_, before), (*_, after) = map(terms_of, sides)
    ends_in_c = before == after and name_of(after) in ("c", "K") and not (slip and slip.is_telling)
    if (ends_in_c or any(map(_is_a_constant, terms_of(link.right)))) and not has_derivative(link.left):
        return "its constant may take up what is missing"
    return ""


def _may_be_an_entropy(link: Link, version: Version) -> bool:
    """`H(X)`, after `H(p) = ...`."""
    calls = (use for side in (link.left, link.right) for use in calls_in(side) if use.name.stem == "H")
    is_of_a_capital = any(use.brackets and name_of(use.brackets.body) in ("X", "Y", "Z") for use in calls)
    return (
        is_of_a_capital and version.key.stem == "H" and any(key.stem.islower() for key in version.parameters)
    )


def _has_its_own_brackets(link: Link) -> bool:
    """An earlier `⟨p, q⟩ = ...` or `‖x‖ = ...` has a formula that is not the usual one."""
    used = {
        part.bracket
        for side in (link.left, link.right)
        for part in tree.walk(side)
        if isinstance(part, tree.Group)
    }
    usual = {left for left, _, _ in link.context.confirmed}
    for line in link.context.outline.lines[: link.line.number] if used & {"<", "||"} else ():
        match line.nodes:
            case [tree.Group("<" | "||" as bracket) as left, tree.Node() as right, *_] if bracket in used:
                is_general = all(map(written, arguments(left))) and stems_in(left) <= stems_in(right)
                if is_general and left not in usual and line.chain.members[1].relation in ("=", ":="):
                    return True
    return False


def _is_a_tuple(node: Node) -> bool:
    return isinstance(node, tree.Group) and isinstance(node.body, tree.Sequence)


def _has_only_derivatives(node: Node) -> bool:
    """Whether it is a sum, a product or a table of derivatives of names."""
    if isinstance(node, tree.Add | tree.Multiply | tree.Matrix | tree.Group):
        return all(part == DOTS or _has_only_derivatives(part) for part in tree.children(node))
    if isinstance(node, tree.BigOperator):
        return _has_only_derivatives(node.body)
    if isinstance(node, tree.Fraction):
        of, _ = differentiated(node)
        return of is not None and defined_name(of) is not None
    run = factors_of(node)
    is_a_gradient = name_of(base_of(run[0])) == "nabla" and len(run) > 1 and bool(written(run[1]))
    return is_a_gradient or (len(run) > 1 and all(map(_has_only_derivatives, run)))


def _restates_the_function(link: Link, trial: Trial | None) -> bool:
    """`∂y/∂z = ∂/∂z (...)`, where the formula for y is from another section."""
    of, by = differentiated(link.left)
    if not (trial and of and written(of)) or any(
        differentiated(term)[1] != by for term in map(_first_run, terms_of(link.right))
    ):
        return False
    return any(
        own.key.stem in stems_in(of) and own.line.section != link.line.section
        for own in trial.setting.versions
    )


def _first_run(term: Node) -> Node:
    return term.operands[0] if isinstance(term, tree.Multiply) else term


def _is_a_constant(term: Node) -> bool:
    """`C`, `C(β)` or `const`."""
    head, *rest = factors_of(term)
    return name_of(base_of(head)).lower().startswith(("const", "konst", "cst", "cte")) or (
        name_of(base_of(head)) == "C" and all(map(call_brackets, rest))
    )


def _starts_with_a_label(node: Node) -> bool:
    first, *rest = factors_of(_first_run(terms_of(node)[0]))
    is_bracketed = isinstance(first, tree.Group) and first.bracket == "("
    return bool(rest) and is_bracketed and getattr(getattr(first, "body", None), "text", "").isdigit()


def _ends_with_a_label(link: Link) -> bool:
    """`(2.1)` or `(3-1)`, after a formula in letters."""
    text = link.line.chain.members[link.place].latex
    return bool(
        stems_in(link.right) and re.search(r"\S ?\(\d{1,2}[.-][1-9]\d?\)$", text) and not link.following
    )


def _has_two_logarithms(trial: Trial) -> bool:
    typed = {name_of(part) for root in trial.setting.statements.roots() for part in tree.walk(root)}
    return {"log", "ln"} <= typed and any(
        names(own) == set() for body in trial.bodies for own in atoms(body, log)
    )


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
