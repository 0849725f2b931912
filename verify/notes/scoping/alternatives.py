"""The sets of statements under which a step can be read, the likeliest first."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from derive.meaning import habits
from derive.meaning.spelling import written
from derive.syntax.tree import Node
from verify.notes.scoping.aliases import as_components, as_entries, as_labels, as_one_example, over_an_axis
from verify.notes.scoping.assembling import Setting, assemble
from verify.notes.scoping.context import Context, Fact
from verify.notes.scoping.forms import (
    calls_in,
    defined_name,
    has_derivative,
    is_number,
    keys_in,
    replaced,
    stems_in,
)
from verify.notes.scoping.lean import essential, lean, variables_of
from verify.notes.scoping.limits import near_limits
from verify.notes.scoping.outline import Line, derivatives_in
from verify.notes.scoping.unrolling import joined_entries
from verify.notes.scoping.versions import Version

_MOST_RIVALS = 3
_MOST_FACTS = 3
_FACT_LIFE = 12  # equations about the same names


def settings(context: Context, left: Node, right: Node, line: Line) -> Iterator[Setting]:
    """Those with fewer statements first. A step that holds under any of them holds."""
    sides = context.densities.written_out(left), context.densities.written_out(right)
    is_calculus = any(map(has_derivative, sides))
    variables = variables_of(sides)
    outputs = {of for side in sides for of, _ in derivatives_in(side) if of}

    def is_general(version: Version) -> bool:
        if (
            is_calculus
            and version.is_model
            and not any(version.key.stem in stems_in(of) for of in outputs if written(of))
        ):
            return False
        is_in_force = version.line.number < line.number or (
            version.is_attached_to(line) and version.key.name not in variables
        )
        return is_in_force and version.is_general and not context.has_lapsed(version, line)

    is_stated = left is line.nodes[0] and not is_calculus and not (written(left) and defined_name(left))

    def solves_it(version: Version) -> bool:
        is_later = version.line.number > line.number and not version.is_attached_to(line)
        return is_later and (
            is_number(right) or version.is_value or (is_stated and is_turned_round(version, sides))
        )

    def is_usable(version: Version) -> bool:
        is_at_a_point = version.is_value or version.is_solution or version.line.number > line.number
        is_fixed = is_at_a_point and version.key.name in variables and not is_number(right)
        return version.is_readable and not (
            is_fixed or solves_it(version) or context.is_solved(version, line)
        )

    usual = context.definitions.needed(sides, line, is_general)
    omits = any(
        not v.is_readable
        for v in context.definitions.needed(sides, line, lambda v: v.line.number < line.number)
    )
    is_algebra = not is_calculus and stems_in(left) ^ stems_in(right) <= {"I"}
    if arrays := list(joined_entries(context, [*sides, *(version.body for version in usual)], line)):
        usual = context.definitions.needed(sides, line, is_general, arrays)
    if usual and is_algebra:
        yield assemble(context, sides, line, [], omits=True)
    yield (whole := assemble(context, sides, line, usual, omits=omits))
    earlier = context.definitions.needed(sides, line, lambda v: is_usable(v) and v.line.number < line.number)
    if set(earlier) - set(usual):
        yield replace(
            assemble(context, sides, line, earlier, omits=omits),
            is_likely=is_number(right) or is_number(left),
        )
    fewest = lean(usual, sides, variables, partial(_is_near, line=line))
    if len(fewest) < len(usual) and (fewest or is_calculus):
        yield replace(assemble(context, sides, line, fewest, omits=omits), is_lean=True)
    if others := _other_forms(context, sides, outputs, usual, line):
        versions = context.definitions.needed(sides, line, is_general, others)
        yield (whole := assemble(context, sides, line, versions, omits=omits))
    if whole.statements.labels:  # a step in indices needs its recurrence whole. That only ever confirms it
        yield replace(assemble(context, sides, line, usual, omits=True, steps="all"), is_likely=False)
    if whole.statements.labels and is_calculus:  # weights serve every step, but it may be about one
        last = assemble(context, sides, line, usual, omits=True, steps="last")
        yield from [last] * (len(last.statements.definitions) < len(whole.statements.definitions))
    for retold in filter(
        None, (retell(whole.statements) for retell in (as_components, over_an_axis, as_labels))
    ):
        yield replace(whole, statements=retold)
    if near := near_limits(whole.statements):
        yield replace(whole, statements=near, omits=True)
    for tied in filter(None, (tie(whole.statements) for tie in (as_entries, as_one_example))):
        yield replace(whole, statements=tied, is_likely=False)
    readable = context.definitions.needed(sides, line, is_usable)
    if is_calculus:  # what is said later of a name that the derivative does not need is a solution
        linking = essential(readable, sides)
        readable = [v for v in readable if v.line.number < line.number or v in linking]
    if set(readable) - {*usual, *earlier}:
        yield replace(assemble(context, sides, line, readable, omits=omits), is_likely=False)
    for rival in [v for v in context.definitions.rivals(usual, line) if not solves_it(v)][:_MOST_RIVALS]:
        yield replace(
            assemble(context, sides, line, context.definitions.needed(sides, line, is_general, [rival])),
            is_likely=False,
        )
    direct = [v for v in usual if any(v.key.covers(key) for side in sides for key in keys_in(side))]
    if direct not in (usual, fewest):
        yield assemble(context, sides, line, direct, omits=True)
    if usual and fewest and not is_algebra:
        yield assemble(context, sides, line, [], omits=True)


def is_turned_round(version: Version, sides: Sequence[Node]) -> bool:
    """Whether it has just the names of the equation, as its solution would."""
    return stems_in(version.left) | stems_in(version.body) <= stems_in(sides[0]) | stems_in(sides[1])


def _other_forms(
    context: Context, sides: Sequence[Node], outputs: set[Node], usual: list[Version], line: Line
) -> list[Version]:
    """The formulas that chains of definitions end with, and h_θ where the text calls plain h."""
    lasts = context.definitions.last_forms(usual)
    roots = [*sides, *(version.body for version in (*usual, *lasts))]
    called = (use for root in roots for use in calls_in(root) if use.brackets or use.node in outputs)
    return [*filter(None, (context.definitions.labelled(use, line) for use in called)), *lasts]


def could_be_equal(context: Context, left: Node, right: Node, line: Line) -> bool:
    """False if each side has a name that nothing links to the other. That needs no reading."""
    if has_derivative(left) or has_derivative(right) or as_stated(context, left, right, line):
        return True
    left, right = context.densities.written_out(left), context.densities.written_out(right)
    defined = {
        version.key.stem for version in context.definitions.needed((left, right), line, lambda version: True)
    }
    ours, theirs = (
        {name.lower() for name in context.inputs(side, line) - defined - habits.COUNTS}
        for side in (left, right)
    )
    return not (ours - theirs and theirs - ours) or bool(_facts_about(context, left, right, line))


def as_stated(context: Context, left: Node, right: Node, line: Line) -> Setting | None:
    """With the earlier results put in, right or not: a slip is wrong once, where it enters."""
    sides = replaced(left, context.results), replaced(right, context.results)
    if sides == (left, right):
        return None
    versions = context.definitions.needed(
        sides, line, lambda v: v.is_general and (v.line.number < line.number or not v.stepped_letter)
    )
    return assemble(context, sides, line, versions)


def with_facts(context: Context, left: Node, right: Node, line: Line) -> Iterator[Setting]:
    """With the last equation that bears on the step, then with the one before, then with all."""
    facts = _facts_about(context, left, right, line)
    for group in [*([fact] for fact in facts[:2]), *[facts] * (len(facts) > 1)]:
        sides = [left, right, *(side for fact in group for side in (fact.left, fact.right))]
        versions = context.needed_to_solve(left, sides, line)
        yield assemble(context, (left, right), line, versions, group)
        # A new equation between the same names sets the old formula aside.
        stated = group[0].left, group[0].right
        if old := [
            v for v in versions if v.line.number < group[0].line.number and is_turned_round(v, stated)
        ]:
            yield assemble(context, (left, right), line, [v for v in versions if v not in old], group)
    if facts and facts[0].is_stationary and not (written(left) or has_derivative(left)):
        yield from _at_the_optimum(context, (left, right), facts[0], line)


def _at_the_optimum(context: Context, sides: Sequence[Node], fact: Fact, line: Line) -> Iterator[Setting]:
    """One condition has been solved, and another has not. The dual of a problem has both put in."""
    versions = context.definitions.needed(
        sides, line, lambda v: v.is_readable and not v.is_value and v.line.number < line.number
    )
    if any(version.is_solution and version.line.number < fact.line.number for version in versions):
        yield replace(assemble(context, sides, line, versions, [fact]), is_likely=False)


def without_far_shapes(context: Context, setting: Setting, line: Line) -> Setting | None:
    """A shape that was declared in another section may have been for another use of the name."""
    far = {
        own.name
        for own, at in context.declarations.values()
        if at.section != line.section and not at.chain.given
    }
    near = [own for own in setting.statements.declarations if own.name not in far]
    if len(near) == len(setting.statements.declarations):
        return None
    return replace(setting, statements=replace(setting.statements, declarations=near), omits=True)


def _facts_about(context: Context, left: Node, right: Node, line: Line) -> list[Fact]:
    """The last few equations that have no name beside the step's, or have all of them."""
    own = stems_in(left) | stems_in(right)
    stems = own.union(*(stems_in(version.body) for version in context.needed_before((left, right), line)))
    found: dict[tuple[Node, Node], Fact] = {}
    for fact in reversed(context.facts):
        about = context.subjects(fact) - {"I"}
        is_lasting = fact.line.chain.assumed or fact.line.chain.given or len(about) == 1
        bears = about and (about <= stems or own - habits.COUNTS - {"I"} <= about)
        if not (
            bears and ((is_lasting and about <= stems) or context.are_close(fact.line, line, _FACT_LIFE))
        ):
            continue
        is_an_earlier_case = found and not is_lasting and context.is_solved_since(fact, line)
        if not is_an_earlier_case:
            found.setdefault((fact.left, fact.right), fact)
        if len(found) == _MOST_FACTS:
            break
    return list(found.values())


def _is_near(version: Version, line: Line) -> bool:
    """Whether it stands in the same section, was given, or defines a function."""
    chain = version.line.chain
    return version.line.section == line.section or chain.given or chain.assumed or bool(version.parameters)
