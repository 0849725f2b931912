"""Recurrences. One that is linear in each entry becomes a scan, and any other a loop over its steps.

A member's array has a slot before its first step, for the start, and one of zeros after its last.
"""

from sympy import Add, Expr, Mul, S

from derive.codegen import operations as ops
from derive.codegen.lowering_context import LoweringContext
from derive.codegen.positions import Clock, new_axis
from derive.codegen.running import scan
from derive.codegen.terms import ArrayNode, Loop, Term, ancestry, named
from derive.codegen.value import Value
from derive.core.formula import Definition
from derive.core.names import python_name
from derive.core.nodes import Cases, Entry, Index, first_of, fresh, names, rename, rewrite


class Recurrences:
    def __init__(self, context: LoweringContext) -> None:
        self.context, self.formula, self.graph = context, context.formula, context.graph
        self._steps: dict[Clock, Index] = {}  # for each loop, an index over all its steps

    def define(self, name: str) -> None:
        if name in self.context.known:
            return
        used = self._reached(name)
        cycle = [d for d in self.formula.definitions if d.name in used and name in self._reached(d.name)]
        for other in self.formula.definitions:
            if other.name in used and other not in cycle:
                self.define(other.name)
        if not cycle:
            step, others, body = self._opened(self.formula.defined[name])
            self._keep(name, self._padded(name, self.context.plain(body), step, others))
        elif len(cycle) > 1 or not self._scanned(cycle[0]):
            self._looped(cycle)

    def before_the_loop(self, expr: Expr) -> Value | None:
        """What does not depend on earlier steps is worked out for all of them at once, as U x_t is."""
        clocks = expr.atoms(Clock) if self._steps else ()
        if not clocks or not names(expr) <= self.formula.entries.keys():
            return None
        (clock,) = clocks
        step = self._steps[clock]
        value = self.context.value(expr.xreplace(clock.as_index(step)))
        return value.renamed({step: clock + first_of(step.size) - 1})

    def _reached(self, name: str) -> set[str]:
        """The members of its recurrence that a member uses, directly or not."""
        members, pending = self.formula.recurrence_of[name].axes, [name]
        found: set[str] = set()
        while pending:
            new = names(self.formula.defined[pending.pop()].body).intersection(members) - found
            found |= new
            pending += new
        return found

    def _opened(self, member: Definition) -> tuple[Index, list[Index], Expr]:
        """The index of its steps, its other indices, and its body."""
        others = [fresh(size) for size in member.entry.shape]
        body = member.at(*others)
        return others.pop(self._axis(member.name)), others, body

    def _axis(self, name: str) -> int:
        return self.formula.recurrence_of[name].axes[name]

    def _padded(self, name: str, values: Term, step: Index, others: list[Index]) -> Term:
        start = self.formula.recurrence_of[name].starts.get(name)
        first = self.graph.arranged(self.context.plain(Entry(start, *others) if start else S.Zero), others)
        slots = fresh(new_axis(step.size + 2, first_of(step.size) - 1))
        return self.graph.call(
            ops.PADDED, [first, self.graph.arranged(values, [step, *others])], [slots, *others]
        )

    def _ordered(self, name: str, array: Term) -> list[Index]:
        """The array's indices, with that of the steps where the member has it."""
        indices = list(array.indices[1:])
        indices.insert(self._axis(name), array.indices[0])
        return indices

    def _keep(self, name: str, array: Term) -> None:
        self.context.known[name] = self._ordered(name, array), Value.of(named(array, python_name(name)))

    def _scanned(self, member: Definition) -> bool:
        name, (step, others, body) = member.name, self._opened(member)
        direction = -1 if self.formula.recurrence_of[name].backwards else 1
        position = self._ordered(name, Term(self.graph.constant(0).node, (step - direction, *others)))
        if not (line := _line(body, Entry(name, *position))):
            return False
        gain, term = map(self.context.plain, line)
        if direction > 0 and name in self.formula.recurrence_of[name].starts:
            term = self._padded(name, term, step, others)
            slots = term.indices[0]
            gain = Term(self.graph.arranged(gain, [step, *others]), (slots, *others))
            values = scan(self.context, gain, term, slots).renamed({slots: step})
        else:
            values = scan(
                self.context,
                gain,
                self.graph.copy(term, [step, *others]) if step not in term.axes else term,
                step,
                direction,
            )
        self._keep(name, self._padded(name, values, step, others))
        return True

    def _looped(self, members: list[Definition]) -> None:
        graph, context = self.graph, self.context
        opened = {member.name: self._opened(member) for member in members}
        size = opened[members[0].name][0].size
        clock = Clock(members[0].name, size)
        self._steps[clock], now = fresh(size), clock + first_of(size) - 1
        states: dict[str, Entry] = {}  # each member, as far as it is known
        current: dict[str, Entry] = {}  # those that have been worked out at this step
        arrays, stores = {}, []
        for name, (step, others, _) in opened.items():
            zeros = graph.copy(graph.constant(0), [step, *others], tag=name)
            arrays[name] = named(self._padded(name, zeros, step, others), python_name(name))

        def state(name: str, after: ArrayNode) -> Term:
            return graph.call(ops.STATE, [arrays[name].node, after], arrays[name].indices)

        def read(part: Expr) -> Expr | None:
            if not isinstance(part, Entry) or part.name not in opened:
                return None
            others = list(part.indices)
            is_now = others.pop(self._axis(part.name)) == now and part.name in current
            return current[part.name].at(*others) if is_now else states[part.name].at(*part.indices)

        tick = graph.whole(clock).node
        for name, array in arrays.items():
            states[name] = context.hold(state(name, tick), *self._ordered(name, array))
        for name, (step, others, body) in opened.items():
            value = context.value(rewrite(rename(body, {step: now}), read))
            store = graph.call(ops.STORE, [arrays[name].node, tick, graph.arranged(value.plain, others)], [])
            current[name] = context.hold(context.arithmetic.whole(value), *others)
            states[name] = context.hold(state(name, store.node), *self._ordered(name, arrays[name]))
            stores.append(store.node)
        inside: dict[ArrayNode, None] = {}
        for node in ancestry(stores):
            if (node.op != ops.LOOP and clock in node.sizes) or any(o.node in inside for o in node.operands):
                inside[node] = None
        outside = dict.fromkeys(o.node for node in inside for o in node.operands if o.node not in inside)
        backwards = self.formula.recurrence_of[members[0].name].backwards
        loop = graph.loop(Loop(clock, backwards, tuple(inside)), outside)
        for name in arrays:
            self._keep(name, state(name, loop))


def _line(expr: Expr, entry: Entry) -> tuple[Expr, Expr] | None:
    """a and b, if the expression is a · entry + b and neither holds the entry's name."""
    if entry.name not in names(expr):
        return S.Zero, expr
    if expr == entry:
        return S.One, S.Zero
    moving = [part for part in expr.args if entry.name in names(part)]
    if expr.is_Mul and len(moving) == 1:
        rest, line = Mul(*(part for part in expr.args if part not in moving)), _line(moving[0], entry)
        return line and (rest * line[0], rest * line[1])
    if expr.is_Add or (isinstance(expr, Cases) and expr.args[0] not in moving):
        lines = [_line(part, entry) for part in (expr.args if expr.is_Add else expr.args[1:])]
        if None not in lines:
            gains, terms = zip(*filter(None, lines), strict=True)
            return (
                (Add(*gains), Add(*terms))
                if expr.is_Add
                else (Cases(expr.args[0], *gains), Cases(expr.args[0], *terms))
            )
    return None
