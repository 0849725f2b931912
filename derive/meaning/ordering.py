"""The order in which definitions can be worked out. Those in a cycle must step along an axis."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter

from derive.core.formula import Recurrence
from derive.meaning.binding import Binding
from derive.meaning.bound_terms import Bound, BoundTerm, Letter, apply
from derive.meaning.choices import refuse

Cycle = tuple[str, ...]  # definitions that use each other


@dataclass
class Ordered:
    definitions: list[Bound] = field(default_factory=list)
    recurrences: list[Recurrence] = field(default_factory=list)
    clocks: set[Letter] = field(default_factory=set)
    # A recurrence that runs backwards and its adjoint, which runs forwards from 0.
    zero_outside: set[str] = field(default_factory=set)
    starts: list[tuple[tuple[Letter, ...], BoundTerm]] = field(
        default_factory=list
    )  # each has the shape of one step


def in_working_order(binding: Binding) -> Ordered:
    definitions = binding.definitions
    uses = {
        name: [term for term in definition.body.walk() if term.op == "name" and term.detail in definitions]
        for name, definition in definitions.items()
    }
    groups: dict[str, Cycle] = {name: (name,) for name in definitions}
    cyclic = {name for name in definitions if any(use.detail == name for use in uses[name])}
    while True:
        needs = {
            group: [groups[u.detail] for n in group for u in uses[n] if u.detail not in group]
            for group in groups.values()
        }
        try:
            TopologicalSorter(needs).prepare()
            break
        except CycleError as error:
            members = {name for group in error.args[1] for name in group}
            groups |= dict.fromkeys(members, tuple(name for name in definitions if name in members))
            cyclic |= members
    ordered = Ordered()
    for group in _depth_first(needs):
        if group[0] in cyclic:
            _add_recurrence(
                ordered, {n: [use for use in uses[n] if use.detail in group] for n in group}, binding
            )
        else:
            ordered.definitions.append(definitions[group[0]])
    starts = {start for recurrence in ordered.recurrences for start in recurrence.starts.values()}
    first = [d for d in ordered.definitions if d.name in starts]
    if first:  # a start is needed before its recurrence, though no body names it
        needs = {
            g: [
                *(
                    groups[s]
                    for r in ordered.recurrences
                    if g[0] in r.axes
                    for s in r.starts.values()
                    if s in groups
                ),
                *n,
            ]
            for g, n in needs.items()
        }
        places = {name: place for place, group in enumerate(_depth_first(needs)) for name in group}
        ordered.definitions.sort(key=lambda definition: places[definition.name])
    return ordered


def _depth_first(needs: Mapping[Cycle, list[Cycle]]) -> list[Cycle]:
    """As written, but each after what it needs."""
    done: dict[Cycle, None] = {}
    for group in needs:
        pending = [group]
        while pending:
            missing = next(
                (other for other in needs[pending[-1]] if other not in done and other not in pending), None
            )
            if missing:
                pending.append(missing)
            else:
                done[pending.pop()] = None
    return list(done)


def _offset(place: BoundTerm) -> tuple[Letter | None, int]:
    """The t and the −1 of `t - 1`."""
    if place.op == "letter":
        return place.detail, 0
    if place.op == "constant" and place.detail.is_Integer:
        return None, int(place.detail)
    parts = [_offset(operand) for operand in place.operands]
    letters = [letter for letter, _ in parts if letter]
    if place.op == "negate" and not letters:
        return None, -parts[0][1]
    return (
        (letters[0] if len(letters) == 1 else None, sum(n for _, n in parts))
        if place.op == "add"
        else (None, 0)
    )


def _add_recurrence(ordered: Ordered, uses: dict[str, list[BoundTerm]], binding: Binding) -> None:
    definitions = binding.definitions
    for slope in (term for name in uses for term in definitions[name].body.walk() if term.op == "partial"):
        if any(term.op == "name" and term.detail in uses for term in slope.walk()):
            raise refuse("a recurrence cannot use a derivative of its own steps", slope.node)
    clocks = {
        name: letter
        for name, terms in uses.items()
        for term in terms
        for letter, shift in map(_offset, term.places)
        if shift and letter in definitions[name].letters
    }
    for name, terms in [*uses.items()] * len(uses):
        for term in terms if name in clocks else ():
            for place, own in zip(term.places, definitions[term.detail].letters, strict=False):
                if _offset(place)[0] is clocks[name]:
                    clocks.setdefault(term.detail, own)
    axes = {name: definitions[name].letters.index(clock) for name, clock in clocks.items() if clock}
    steps: dict[BoundTerm, int] = {}
    for name, terms in uses.items():
        for term in terms:
            has_clock = term.detail in axes and len(term.places) > axes[term.detail]
            letter, shift = _offset(term.places[axes[term.detail]]) if has_clock else (None, 0)
            steps[term] = shift if letter is not None and letter is clocks.get(name) else 0
            if clocks.get(name) and (letter is not clocks[name] or abs(shift) > 1):
                raise refuse(
                    "a recurrence may use the step before it only; give older steps names of their own",
                    term.node,
                )
    same_step: dict[Cycle, list[Cycle]] = {
        (name,): [(term.detail,) for term in terms if not steps[term]] for name, terms in uses.items()
    }
    try:
        TopologicalSorter(same_step).prepare()
    except CycleError as error:
        cycle = [name for (name,) in reversed(error.args[1])]
        closing = next(term for term in uses[cycle[-2]] if term.detail == cycle[-1])
        hint = "; a name has one meaning, so give the left side another" * (len(cycle) == 2)
        raise refuse(f"a cycle of definitions: {' → '.join(cycle)}{hint}", closing.node) from None
    stepping = [term for term, shift in steps.items() if shift]
    if len({steps[term] for term in stepping}) > 1:
        raise refuse(
            "a recurrence runs one way: it cannot use both earlier and later steps", stepping[-1].node
        )
    backwards = steps[stepping[0]] > 0
    starts = {}
    for name in dict.fromkeys(term.detail for term in stepping):
        twin = next(
            (n for r in ordered.recurrences if r.backwards for n in r.axes if name == _barred(n)), None
        )
        if twin and binding.symbols.choices.lenient:
            ordered.zero_outside |= {twin, name}
        elif not backwards and not binding.symbols.defined[name].exceptions:
            starts[name] = _start(definitions[name], axes[name], ordered, binding)
    ordered.clocks.update(clock for clock in clocks.values() if clock)
    for clock in ordered.clocks:
        clock.is_tied = True
    ordered.definitions += [definitions[name] for (name,) in _depth_first(same_step)]
    ordered.recurrences.append(Recurrence(axes, starts, backwards))


def _barred(name: str) -> str:
    return rf"\bar{{{name}}}"


def _start(member: Bound, axis: int, ordered: Ordered, binding: Binding) -> str:
    """h_0, or a^{[0]}."""
    name, node = member.name, member.node
    bracket = binding.found.above.get(name)
    stem, caret, layer = name.partition("^")
    start = (
        f"{name}^{{{bracket}0{']' if bracket == '[' else ')'}}}"
        if bracket and not axis
        else f"{stem}_{{0}}{caret}{layer}"
    )
    letters = tuple(Letter("", node, is_tied=True) for _ in member.letters)
    places = tuple(BoundTerm("letter", (), node, letter) for letter in letters)
    sides = (
        BoundTerm("name", (), node, name, places),
        BoundTerm("name", (), node, start, places[:axis] + places[axis + 1 :]),
    )
    binding.found.first_use.setdefault(start, node)
    ordered.starts.append((letters, apply("equation", node, *sides)))
    return start
