"""Words which show that a step is about other functions, or in another notation, than it was read as."""

import re

from derive.core.elementary import Sigmoid
from derive.core.nodes import Partial
from derive.meaning import habits
from derive.meaning.spelling import factors_of, items, letter, letters_in, name_of, sub_of, sup_of, written
from derive.syntax import tree
from derive.syntax.tree import Node
from verify.notes.judging.links import Link
from verify.notes.judging.near_misses import NearMiss
from verify.notes.judging.staleness import ACTIVATIONS
from verify.notes.scoping.forms import stems_in
from verify.notes.scoping.outline import derivatives_in
from verify.notes.testing.matrix_conditions import SYMMETRIC
from verify.notes.testing.trial import Trial

_LOGISTIC = re.compile(r"sigmoid|logistic|logit", re.I)
_ANOTHER_ACTIVATION = re.compile(rf"(?<![\\\w])({ACTIVATIONS})\b", re.I)
_GREEK_INDICES = frozenset((r"\mu", r"\nu"))
_SUMMING = re.compile(r"Einstein|summation convention|repeated ind", re.I)
_LAYOUTS = re.compile(r"(numerator|denominator).(layout|convention)", re.I)
_NAMED_CASE = re.compile(r"\b(for|with|in|under) (an? |the )?(positive|negative|unit|standard)\b[^.]*$", re.I)


def in_other_terms(link: Link, trial: Trial, miss: NearMiss) -> str:
    """The reason to leave the step unchecked, or nothing."""
    chain, context, line = link.line.chain, link.context, link.line
    has_sigma = trial.has(Sigmoid) and any(
        r"\sigma" in stems_in(root) for root in trial.setting.statements.roots()
    )
    is_scaled = miss.slip is not None and miss.slip.kind == "factor"  # which no other function would mend
    if (
        has_sigma
        and not is_scaled
        and context.says(_ANOTHER_ACTIVATION, line)
        and not context.says(_LOGISTIC, line)
    ):
        return "false of the sigmoid, but the text may mean another function by σ"
    if context.says(_SUMMING, line) or _reuses_a_free_index(link, trial):
        return "its repeated indices may be summed over"
    if _has_a_variation(link, trial):
        return "its δ may mark a small change, and be no factor"
    if miss.transposed and _LAYOUTS.search(chain.before[-60:] + chain.after[:60]):
        return "it is true in the other layout, and the text speaks of layouts"
    if _NAMED_CASE.search(chain.before) and trial.inputs_of(trial.left) - trial.inputs_of(trial.right):
        return "false in general, but the text may mean a special case"
    has_a_diagonal = any(name_of(part) == "diag" for part in tree.walk(link.right))
    is_by_a_matrix = isinstance(trial.left, Partial) and len(trial.left.wrt.indices) == 2
    if has_a_diagonal and is_by_a_matrix and context.says(SYMMETRIC, line):
        return "false of independent entries, but those of a symmetric matrix may move in pairs"
    return ""


def _reuses_a_free_index(link: Link, trial: Trial) -> bool:
    """The i of ∂f/∂x_i, after `f = A_{ij} x_i x_j`: it stands twice there, and nothing binds it."""
    variables = {name for _, by in derivatives_in(link.left) for name in _indices_on(by)}
    for version in trial.setting.versions:
        indices = _indices_on(version.body)
        is_repeated = any(indices.count(name) > 1 for name in variables - letters_in(version.left))
        is_of_tensors = len(set(indices)) > 1 or not _GREEK_INDICES.isdisjoint(indices)
        if is_repeated and is_of_tensors and not tree.binders_in(version.body):
            return True
    return False


def _indices_on(node: Node) -> list[str]:
    """Above and below, as often as they stand."""
    scripts = (script for part in tree.walk(node) for script in (sub_of(part), sup_of(part)))
    letters = (letter(piece) for script in scripts for piece in items(script))
    return [name for name in letters if name and name in habits.INDICES | _GREEK_INDICES]


def _has_a_variation(link: Link, trial: Trial) -> bool:
    """`δy = 2 x δx`, with a δ before a name on both sides."""

    def has_one(side: Node) -> bool:
        runs = map(factors_of, tree.walk(side))
        return any(
            name_of(run[k]) == "delta" and (written(after) or isinstance(after, tree.Group))
            for run in runs
            for k, after in enumerate(run[1:])
        )

    return r"\delta" in trial.formula.inputs and has_one(link.earlier[0]) and has_one(link.right)
