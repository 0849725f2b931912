"""An array that the text defines entry by entry, as y_1, y_2 and y_3, and then sums over as y_i."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from derive.meaning.spelling import base_of
from derive.syntax import tree
from derive.syntax.tree import Node
from verify.notes.scoping.context import Context
from verify.notes.scoping.forms import Key, keys_in
from verify.notes.scoping.outline import Line
from verify.notes.scoping.versions import Version

_MOST_ENTRIES = 6


def joined_entries(context: Context, roots: Sequence[Node], line: Line) -> Iterator[Version]:
    """A definition of the whole array, for each that a sum from 1 to a number reads."""
    for binder in (binder for root in roots for binder in tree.binders_in(root)):
        match binder:
            case tree.BigOperator(_, tree.Relation((_, tree.Number("1"))), tree.Number(count)) if (
                count.isdigit()
            ):
                keys = (key for key in sorted(keys_in(binder.body)) if key.below == ("",))
                yield from filter(None, (_joined(context, key, int(count), line) for key in keys))


def _joined(context: Context, key: Key, count: int, line: Line) -> Version | None:
    if context.definitions.candidates(key, line) or not 1 < count <= _MOST_ENTRIES:
        return None
    entries = []
    for number in range(1, count + 1):
        found = context.definitions.candidates(key._replace(below=(str(number),)), line)
        if not (found and found[0].is_general and found[0].line.number < line.number) or found[0].parameters:
            return None
        entries.append(found[0])
    if any(used.stem == key.stem for own in entries for used in keys_in(own.body)):
        return None  # the steps of a recurrence
    column = tree.Matrix(tuple((own.body,) for own in entries))
    return replace(entries[-1], key=key, left=base_of(entries[-1].left), body=column)
