"""Whether every part of a false step was understood, so that it is wrong even with no repair in sight."""

from dataclasses import replace

from sympy import Pow

from derive.core.contents import atoms
from derive.core.nodes import Arbitrary, Entry, Partial, free_indices, walk
from derive.meaning import habits
from derive.meaning.derivatives import starts_a_derivative
from derive.meaning.inference import SHAPES
from derive.meaning.kinds import unsigned
from derive.meaning.partials import LAYOUT
from derive.meaning.spelling import bare, factors_of, written
from derive.syntax import tree
from verify.notes.judging.consistency import is_inconsistent
from verify.notes.judging.examining import Examination
from verify.notes.judging.links import Link
from verify.notes.judging.shapes import clashes_with_declarations
from verify.notes.judging.staleness import may_be_stale, rests_on_another_section
from verify.notes.judging.verdict import Role
from verify.notes.scoping.forms import calls_in, has_derivative, is_number, key_of, stems_in, uses_in
from verify.notes.testing.trial import Trial

_MOST_OPEN_CHOICES = 3  # more of them can combine in ways that are not tried


def is_understood(link: Link, role: Role, examination: Examination) -> bool:
    trial = examination.main
    if trial is None:
        return role == "derivative" and clashes_with_declarations(examination)
    if not is_plainly_read(trial, examination) or trial.setting.omits:
        return False
    have_cancelled = (
        role == "lone" and is_number(link.right) and not trial.setting.versions and trial.is_constant
    )
    if (trial.strangers and not have_cancelled) or trial.lone_functions:
        return False
    if trial.setting.is_lean or _takes_a_function_for_a_number(trial) or _has_an_abbreviation(link, trial):
        return False
    if multiplies_by_a_defined_function(link, trial):
        return False
    # A name that stands on both sides, and off the way to the variable, may mean what it likes.
    needed = next((own for own in examination.failures if own.setting.is_lean and not own.strangers), trial)
    versions = needed.setting.versions
    if examination.with_names_held and any(v.line.section != link.line.section for v in versions):
        return False
    if any(may_be_stale(version, link) for version in versions) or rests_on_another_section(link, needed):
        return False
    if link.is_direct and not has_derivative(replace(link, is_direct=False).left):
        return False  # what is left is algebra, which may use a fact
    if role == "derivative":
        # A second formula, unlike the first, is often for another function that the text names in words.
        is_second = link.earlier[0] in link.context.results or link.earlier[0] in link.context.qualified
        return not is_second and _is_a_plain_derivative(link, trial)
    if role == "link" and (_loses_an_entry(link) or (has_a_null_side(link, trial) and trial.formula.inputs)):
        return False
    if (free_indices(trial.right) - free_indices(trial.left)) - trial.untyped:
        return False  # the j of a sum over i < j, which may run over both
    if role == "arithmetic":
        left, right = trial.reading.equations[0].sides
        return len(left.axes) == len(right.axes) and not (trial.formula.sizes or trial.has_dead_derivative)
    # Of matrices much is said in words, and the chain rule is often written loosely.
    has_matrices = any(kind.rank > 1 for kind in trial.reading.kinds.of_terms.values())
    is_loose = trial.has(Partial) and (
        trial.has_dead_derivative or bool(trial.untyped or trial.setting.versions)
    )
    if trial.arbitrary or is_loose or (role == "link" and _may_use_a_fact(link, trial)):
        return False
    return not (has_matrices and role == "link" and trial.formula.inputs)


def _may_use_a_fact(link: Link, trial: Trial) -> bool:
    """A step on data often rests on a fact about them. So does one that shortens a formula, among words."""
    inputs = trial.inputs_of(trial.left)
    is_shorter = len(tree.walk(link.right)) <= len(tree.walk(link.left))
    has_arrays = any(trial.formula.inputs[name].shape for name in inputs)
    return has_arrays or (link.is_among_words and is_shorter and len(inputs) > 1)


def is_plainly_read(trial: Trial, examination: Examination) -> bool:
    """No doubtful notation, no stray index, no letter that may be a constant, and no reading untried."""
    open_choices = [choice for choice in trial.choices.met.values() if len(choice.fair) > 1]
    scalars = {name for name, entry in trial.formula.inputs.items() if not entry.shape}
    return not (
        trial.choices.doubts
        or trial.choices.taken.keys() - {SHAPES, LAYOUT}  # the likeliest reading made no sense
        or trial.has_stray_labels
        or is_inconsistent(trial)
        or scalars & {"i", "j", "e", "I"}
        or len(open_choices) > _MOST_OPEN_CHOICES
        or not examination.reader.is_exhaustive
        or examination.is_vacuous
        or any(part.held for body in trial.bodies for part in body.atoms(Partial))
        or _has_a_vector_as_matrix(trial, examination)
        or _spreads_one_number(trial)
        or _may_have_acronyms(trial)
        or any(getattr(power.exp, "name", "") == "T" for body in trial.bodies for power in atoms(body, Pow))
    )


def _takes_a_function_for_a_number(trial: Trial) -> bool:
    """The g of `g(x + b)`, though g also stands alone, and the Λ of `Λ(x β)`, if it never does."""
    for name in trial.formula.inputs:
        uses = trial.reading.binding.symbols.census.by_stem.get(name, ())
        insides = [use.brackets.body for use in uses if use.brackets]
        are_factors = bare(name).islower() and all(isinstance(inside, tree.Add) for inside in insides)
        if insides and (bare(name) in habits.FUNCTIONS or (len(insides) == len(uses) and not are_factors)):
            return True
    return False


def multiplies_by_a_defined_function(link: Link, trial: Trial) -> bool:
    """A name stands before brackets and was read as a factor, though the text defines it as a function."""
    called = (use.name for side in (link.left, link.right) for use in calls_in(side) if use.brackets)
    keys = (key_of(name) for name in called if name.stem in trial.formula.inputs)
    return any(own.parameters for key in keys for own in link.context.definitions.candidates(key, link.line))


def _has_an_abbreviation(link: Link, trial: Trial) -> bool:
    """A name that came into the chain from nowhere, as in "with S for the denominator"."""
    known = link.context.inputs(link.earlier[0], link.line)
    typed = stems_in(link.left) & stems_in(link.right)
    return bool(trial.setting.versions) and not written(link.earlier[0]) and not typed <= known


def _has_a_vector_as_matrix(trial: Trial, examination: Examination) -> bool:
    """Whether a bold small letter had to be read as a matrix for the shapes to fit."""
    names = (name for side in (examination.left, examination.right) for name in uses_in(side))
    small = {name.stem for name in names if name.is_bold and bare(name.stem).islower() and not name.below}
    return any(len(entry.shape) > 1 for name, entry in trial.formula.inputs.items() if name in small)


def _may_have_acronyms(trial: Trial) -> bool:
    """Capitals side by side, such as `TP`, that were read as a product of single numbers."""
    runs = (
        str(about) for (topic, about), choice in trial.choices.met.items() if topic == "word" and choice.loose
    )
    return any(map(str.isupper, runs)) and not any(entry.shape for entry in trial.formula.inputs.values())


def _spreads_one_number(trial: Trial) -> bool:
    """Whether `x = 1` had to fill a vector, or the entry `y_i` to be added to a whole one."""
    kinds, definitions = trial.reading.kinds.of_terms, trial.reading.formula.definitions
    terms = (own for term, kind in kinds.items() if term.op == "add" and kind.rank for own in term.operands)
    parts = map(unsigned, terms)
    return any(own.op == "name" and own.places and not kinds[own].rank for own in parts) or any(
        own.entry.indices and own.body.is_Number and own.body != 0 for own in definitions
    )


def has_a_null_side(link: Link, trial: Trial) -> bool:
    """Nobody writes 0 at length, so such a side has been misread, unless it is plain algebra gone wrong."""
    is_plain = is_number(link.right) or stems_in(link.right) <= stems_in(link.left)
    return trial.vanishes("left") or (trial.vanishes("right") and not is_plain)


def _loses_an_entry(link: Link) -> bool:
    """Whether an entry such as z_2 or x_{t-1} is gone from the right side: its value may have been put in."""
    left, right = (
        {
            (use.stem, use.below)
            for use in uses_in(side)
            if any(isinstance(p, tree.Number | tree.Add) for p in use.below)
        }
        for side in (link.left, link.right)
    )
    return bool(left - right)


def _is_a_plain_derivative(link: Link, trial: Trial) -> bool:
    if trial.has_dead_derivative or any(trial.vanishes(side) for side in ("left", "right")):
        return False
    is_of_a_name = isinstance(getattr(trial.left, "of", trial.left), Entry) or bool(trial.untyped)
    if is_number(link.right) and is_of_a_name and trial.inputs_of(trial.left) and not trial.is_constant:
        return False  # an equation to solve, or a value at a point that the text names in words
    if (
        isinstance(factors_of(link.left)[0], tree.Prime)
        and trial.inputs_of(trial.left)
        and not trial.inputs_of(trial.right)
    ):
        return False  # f′(c) = 6 is one for c
    if isinstance(trial.left, Partial) and any(index.is_Add for index in trial.left.wrt.indices):
        return False  # by x_{k+m}, whose m is often that of a sum inside
    own = free_indices(trial.left.wrt) if isinstance(trial.left, Partial) else frozenset()
    if len(trial.untyped) > 2 or (trial.untyped - own and trial.letters):
        return False  # axes that the author may not have meant, or has abbreviated
    unknown = trial.reading.binding.found.unknown
    of = getattr(trial.left, "of", None)
    if isinstance(of, Entry) and bare(of.name) in habits.LOSSES and free_indices(of) & trial.untyped:
        return False  # the whole loss, of which only the terms L_t were read
    if link.named is not None and link.is_anew and (not unknown or _is_by_a_gate(trial)):
        return False  # dZ, for the loss of one example, or by what a gate was before its activation
    if all(map(starts_a_derivative, factors_of(link.right))):
        return False  # the chain rule, whose indices are often loose
    if any(body.has(Partial) for body in trial.bodies_of(trial.right)):
        # A step of a backward pass, in which only the loss and the activations have no formula.
        others = [
            name for name in trial.arbitrary if name not in unknown and bare(name) not in habits.ACTIVATIONS
        ]
        return len(unknown) == 1 and not others
    return not trial.arbitrary


def _is_by_a_gate(trial: Trial) -> bool:
    """Whether the variable of the derivative is what some function gives."""
    name = trial.left.wrt.name if isinstance(trial.left, Partial) else ""
    own = trial.formula.defined.get(name)
    return own is not None and any(part.is_Function or isinstance(part, Arbitrary) for part in walk(own.body))
