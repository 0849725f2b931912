"""What happens to a formula when a number is added to all the entries along one axis of an array."""

from typing import NamedTuple

from sympy import Add, Expr, Mul, S, exp, log

from derive.codegen.positions import is_inside
from derive.core.formula import Formula
from derive.core.nodes import Entry, Index, Largest, Reduction, Total, free_indices, names, parts, rename


class _Change(NamedTuple):
    """A value becomes value + `added`, or value · e^`raised`."""

    added: Expr = S.Zero
    raised: Expr = S.Zero


_NONE = _Change()


class Invariance:
    def __init__(self, formula: Formula, name: str, axis: int) -> None:
        self.formula, self.name, self.axis = formula, name, axis
        self.moving = formula.downstream(name)
        self._defined: dict[str, _Change | None] = {}
        self._sums: list[Total] = []  # of exponentials

    def holds_for(self, name: str) -> bool:
        return self.change(self.formula.entries[name]) == _NONE

    def share(self, indices: tuple[Index, ...]) -> Expr | None:
        """A softmax along the axis, if one was met."""
        for total in self._sums:
            own, term = total.open()
            logits = [entry for entry in term.atoms(Entry) if entry.name == self.name]
            if (
                len(logits) == 1
                and logits[0].indices[self.axis] == own
                and {*logits[0].indices} == free_indices(term)
            ):
                letters = dict(zip(logits[0].indices, indices, strict=True))
                return rename(term, letters) / rename(total, letters)
        return None

    def change(self, expr: Expr) -> _Change | None:
        """None if it is not of either kind."""
        if self.moving.isdisjoint(names(expr)):
            return _NONE
        if isinstance(expr, Entry):
            return self._of_entry(expr)
        index, body = expr.open() if isinstance(expr, Reduction) else (None, expr)
        found = [self.change(part) for part in ([body] if index else parts(expr))]
        changes = [change for change in found if change]
        if len(changes) < len(found):
            return None
        if all(change == _NONE for change in changes):
            return _NONE
        added, raised = zip(*changes, strict=True)
        if index and index not in free_indices(added[0] + raised[0]):
            if isinstance(expr, Total) and not added[0]:
                self._sums += [expr] if body.func is exp else []
                return changes[0]
            return changes[0] if isinstance(expr, Largest) else None
        if expr.is_Add and not any(raised):
            return _Change(added=Add(*added))
        if expr.is_Add:
            return changes[0] if len(set(changes)) == 1 else None
        if expr.is_Mul and not any(added):
            return _Change(raised=Add(*raised))
        if expr.is_Mul and changes.count(_NONE) == len(changes) - 1:
            return _Change(added=Mul(*(shift or part for shift, part in zip(added, expr.args, strict=True))))
        if expr.is_Pow and not added[0] and changes[1] == _NONE:
            return _Change(raised=raised[0] * expr.exp)
        if expr.func is exp and not raised[0]:
            return _Change(raised=added[0])
        return _Change(added=raised[0]) if expr.func is log and not added[0] else None

    def _of_entry(self, entry: Entry) -> _Change | None:
        if entry.name in self.formula.recurrence_of or not all(
            map(is_inside, entry.indices, self.formula.entries[entry.name].shape)
        ):
            return None
        if entry.name == self.name:
            return _Change(
                added=Entry("#shift", *entry.indices[: self.axis], *entry.indices[self.axis + 1 :])
            )
        definition = self.formula.defined[entry.name]
        if entry.name not in self._defined:
            self._defined[entry.name] = self.change(definition.body)
        change, letters = (
            self._defined[entry.name],
            dict(zip(definition.entry.indices, entry.indices, strict=True)),
        )
        return change and _Change(*(rename(part, letters) for part in change))
