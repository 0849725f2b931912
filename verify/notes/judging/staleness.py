"""Whether the definitions under which a step fails are still those that its author means."""

import re

from verify.notes.judging.links import Link
from verify.notes.scoping.context import Context
from verify.notes.scoping.forms import Key, has_derivative, is_number, stems_in
from verify.notes.scoping.lean import essential
from verify.notes.scoping.outline import Line
from verify.notes.scoping.versions import Version
from verify.notes.testing.trial import Trial

ACTIVATIONS = r"relu|tanh|hyperbolic|softmax|softplus|gelu|swish|identity"
_FUNCTION_NAMES = re.compile(
    rf"(?<![\\\w])(sigmoid|{ACTIVATIONS}|lasso|ridge|hinge|huber|cross.entropy|MSE|MAE|L[12])\b", re.I
)
_SENTENCE_END = re.compile(r"(?<=[.。])\s+(?=\S)")
_COORDINATES = Key("x", (), ()), Key("y", (), ())
_FEW_WORDS = 40  # characters


def may_have_moved_on(link: Link, trial: Trial, is_like: bool) -> bool:
    """To a function that is given only in words, in a picture or in code, under the old name.

    `is_like` is of a step that is nearly true by more than chance.
    """
    context, standing = link.context, link.context.standing
    needed = essential(trial.setting.versions, (link.left, link.right))
    versions = [own for own in needed if not (own.line.chain.given or own.line.chain.assumed)]
    if _names_another_function(link, trial) or (not is_like and any(map(standing.is_doubted, versions))):
        return True
    if not (versions and all(map(standing.has_answered, versions))):
        return False  # a definition that is yet to be used belongs to this example
    seen = max(standing.last_seen(version).number for version in versions)
    since = context.outline.lines[seen + 1 : link.line.number + 1]
    if all(standing.has_answered(version, link.earlier[0]) for version in versions):
        return any(line.chain.before.strip(" ,.;") for line in since)
    return not is_like and context.has_a_sentence(since)


def _names_another_function(link: Link, trial: Trial) -> bool:
    """A definition is "for ridge", and the step "for lasso"."""
    here = _named_in([_SENTENCE_END.split(link.line.chain.before)[-1][-_FEW_WORDS:]])
    for version in trial.setting.versions if here else ():
        chain = version.line.chain
        rest, *others = _SENTENCE_END.split(chain.after)
        there = _named_in([chain.before, rest if others else ""])
        if there and there.isdisjoint(here) and version.key.stem in stems_in(link.left):
            return True
    return False


def _named_in(texts: list[str]) -> set[str]:
    return {name.lower().replace("-", " ") for text in texts for name in _FUNCTION_NAMES.findall(text)}


def rests_on_another_section(link: Link, trial: Trial) -> bool:
    return any(_is_from_elsewhere(version, link) for version in trial.setting.versions)


def has_old_coordinates(link: Link, trial: Trial) -> bool:
    """Every problem has its own plain x and y."""
    coordinates = (own for own in trial.setting.versions if own.key in _COORDINATES)
    return any(_is_from_elsewhere(version, link) for version in coordinates)


def _is_from_elsewhere(version: Version, link: Link) -> bool:
    """Whether the step needs it from another section, and not as a function or as what is differentiated."""
    chain = version.line.chain
    is_in_use = link.context.standing.last_seen(version).section == link.line.section
    if is_in_use or version.parameters or chain.given or chain.assumed:
        return False
    if has_derivative(link.left):
        return version not in link.context.needed_before([link.left], link.line)
    return stems_in(link.left) != stems_in(link.right)


def may_be_stale(version: Version, link: Link) -> bool:
    """Whether the text may have moved on from this definition: to another formula, or to another example."""
    line, context = link.line, link.context
    if version.line.chain.given or version.line.chain.assumed:
        return False
    if context.is_passed_over(version, line):
        return True
    has_rivals = context.definitions.has_rivals(version, line)
    if version.is_value:
        between = context.outline.lines[version.line.number : line.number]
        is_just_given = all(_gives_a_value(own, context) for own in between)
        is_in_passing = not (version.line.chain.displayed or (is_just_given and line.chain.displayed))
        return has_rivals or version.line.section != line.section or is_in_passing
    is_just_before = context.are_close(context.standing.last_seen(version), line, 1)
    return has_rivals and (context.definitions.is_replaced(version, line) or not is_just_before)


def _gives_a_value(line: Line, context: Context) -> bool:
    is_brief = len(line.chain.after) < _FEW_WORDS  # more may turn to another example
    return is_brief and any(is_number(version.body) for version in context.definitions.by_line[line])
