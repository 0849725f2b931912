"""The chain rule through a recurrence, in plain notation.

The engine differentiates step s by step t, with all else held and a delta to tie the two. A page has
∂h_{t+1}/∂h_t instead, and marks with sg what is held and would otherwise follow.
"""

from dataclasses import replace

from sympy import Expr, Mul

from derive.core.conditions import with_simplest_guards
from derive.core.formula import Formula, Recurrence
from derive.core.nodes import (
    Delta,
    Entry,
    Index,
    OneStep,
    Partial,
    Stopped,
    Total,
    first_of,
    free_indices,
    rename,
    rewrite,
)
from derive.engine.checking import check_steps
from derive.engine.deltas import simplest_delta, solve
from derive.engine.factoring import tidy
from derive.engine.steps import Chain, Path, Step
from derive.engine.worked import Worked
from derive.page.index_steps import is_raw


def plain_chains(worked: Worked) -> list[Chain]:
    """The chains to show. A local derivative that has no plain form is left out, and so has no steps."""
    formula, new, claims = worked.formula, dict[Chain, Chain](), list[Step]()
    for chain in worked.chains:
        special = [path for path in chain.paths if _is_special(path.local.start, formula)]
        for path in special:
            new[path.local], own = _plain_local(path, formula)
            claims += own
        paths = [
            replace(path, local=new.get(path.local, path.local), outer=path.outer and new[path.outer])
            for path in chain.paths
            if path not in special or not _is_idle(path)
        ]
        new[chain] = replace(chain, paths=paths, steps=_past_the_deltas(chain) if special else chain.steps)
    if claims:
        check_steps(formula, claims)
    return [new[chain] for chain in worked.chains if new[chain].steps]


def _is_special(derivative: Partial, formula: Formula) -> bool:
    """Whether it holds the later steps of the very recurrence that it moves."""
    own = {*derivative.held, *map(formula.start_of.get, derivative.held)}
    return isinstance(derivative, OneStep) or derivative.wrt.name in own


def _is_idle(path: Path) -> bool:
    """Whether the user never reads the variable, as one that reads only h_t never reads h_0."""
    return tidy(Total.over(path.local.end, *path.summed)) == 0


def _shifted(expr: Expr, shift: dict[Index, Expr]) -> Expr:
    """Without the cases for the first step, which a later one cannot meet."""
    moved = with_simplest_guards(rename(expr, shift))
    return rewrite(moved, lambda part: simplest_delta(part) if isinstance(part, Delta) else None)


def _past_the_deltas(chain: Chain) -> list[Step]:
    plain = (k for k, step in enumerate(chain.steps) if k and not is_raw(step))
    first = next(plain, len(chain.steps) - 1)
    joined = Step("substitute", chain.steps[0].reason, chain.start, chain.steps[first].after)
    return [joined, *chain.steps[first + 1 :]]


def _plain_local(path: Path, formula: Formula) -> tuple[Chain, list[Step]]:
    """The new chain, and its steps as they can be checked: where the later step exists."""
    start, recurrence = path.local.start, formula.recurrence_of.get(path.user.name)
    if not recurrence:
        return Chain(start), []
    clock = path.user.indices[recurrence.axes[path.user.name]]
    ties = [delta for delta in path.local.end.atoms(Delta) if clock in free_indices(delta) & {*path.summed}]
    solution = solve(ties[0].args[0], ties[0].args[1], clock) if len(ties) == 1 else None
    if ties and not solution:
        return Chain(start), []
    shift = {clock: solution.value} if solution else {}
    forms = [_with_sg(_shifted(step.after, shift), formula) for step in path.local.steps]
    derivative = Partial(rename(start.of, shift), start.wrt)
    is_held = forms[0].has(Stopped)
    work = Chain(forms[0] if is_held else derivative)
    for step, form in zip(path.local.steps, forms, strict=True):
        work.go(step.rule, step.reason.partition(", with all else")[0], form)
    exists = solution.guards if solution else 1
    claims = [replace(s, before=Mul(exists, s.before), after=Mul(exists, s.after)) for s in work.steps]
    return Chain(derivative, work.steps), claims


def _with_sg(expr: Expr, formula: Formula) -> Expr:
    def change(part: Expr) -> Expr | None:
        if not isinstance(part, Partial):
            return None

        def hold(inner: Expr) -> Expr | None:
            if not isinstance(inner, Entry):
                return inner if isinstance(inner, Stopped) else None
            return (
                Stopped(inner) if inner.name in part.held and _may_follow(inner, part.wrt, formula) else inner
            )

        return Partial(rewrite(part.of, hold), part.wrt)

    return rewrite(expr, change)


def _may_follow(entry: Entry, wrt: Entry, formula: Formula) -> bool:
    """False of the variable itself, and of the steps before its own."""
    if not (clock := formula.clock(entry.name)):
        return True
    recurrence = formula.recurrence_of[entry.name]
    step = entry.indices[recurrence.axes[entry.name]]
    if formula.start_of.get(entry.name) == wrt.name:
        return step != first_of(clock.size) - 1
    if wrt.name in recurrence.axes:
        own = wrt.indices[recurrence.axes[wrt.name]]
    elif wrt.indices and _is_read_in_step(wrt.name, recurrence, formula):
        own = wrt.indices[0]
    else:
        return True
    lead = (step - own) * (-1 if recurrence.backwards else 1)
    return not (lead.is_Integer and (lead < 0 or (lead == 0 and entry.name == wrt.name)))


def _is_read_in_step(name: str, recurrence: Recurrence, formula: Formula) -> bool:
    """Whether only step l reads entry l of this array, as with the weights of a layer."""
    detours = formula.downstream(name, recurrence.axes) - {name}
    members = (formula.defined[member] for member in recurrence.axes)
    uses = ((d, part) for d in members for part in d.body.atoms(Entry) if part.name == name)
    return detours.isdisjoint(set().union(*map(formula.uses, recurrence.axes))) and all(
        part.indices[0] == formula.clock(d.name) for d, part in uses
    )
