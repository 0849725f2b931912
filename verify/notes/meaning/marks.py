"""Superscripts and primes: a layer, an example, a part of the name, a transpose or a power."""

from collections.abc import Callable

from derive.syntax import tree
from verify.notes.meaning.indices import LAYER_LETTERS, as_index, bracketed_index, spelled, subscripts
from verify.notes.meaning.notation import Notation
from verify.notes.meaning.scripts import Scripted, items_of, listed, stem
from verify.notes.meaning.terms import Term, Unreadable, either, name, names_in, node

_PROJECTIONS = ("Q", "K", "V", "O")  # of attention, as in W^Q


class Marks:
    def __init__(self, notation: Notation, lower: Callable[[tree.Node], Term], variable: Term | None) -> None:
        """`variable` is that of the latest derivative, by which a prime on a bracket differentiates."""
        self.notation, self.lower, self.variable = notation, lower, variable

    def on_name(self, label: str, item: Scripted, arguments: list[Term]) -> Term:
        below = subscripts(label, [] if label == "1" else item.subs, self.notation)
        if label in self.notation.functions and not arguments and [s.kind for s in below.indices] == ["name"]:
            arguments, below.indices = below.indices, []  # S_{x_i}
        label += "_N" if label == "1" and item.subs else below.tag
        upper: list[Term] = []
        marks = self.of(item)
        while marks:
            if found := bracketed_index(marks[0], self.notation):
                upper.append(found)
            elif _is_tag(marks[0]) or (stem(item.core) == "W" and stem(marks[0]) in _PROJECTIONS):
                label += "^" + spelled(marks[0])
            elif marks[0] == tree.Number("2") and stem(item.core) in self.notation.squared and not arguments:
                label += "²"
            else:
                break
            del marks[0]
        term = name(label + "'" * item.primes, upper, below.indices, arguments)
        return self.layer_or_power(term, marks, stem(item.core))

    def layer_or_power(self, term: Term, marks: list[tree.Node], owner: str) -> Term:
        """A bare superscript, as in `a^l`, `x^i` or `W^2`."""
        power, notation = self.raised(term, marks), self.notation
        layer = as_index(marks[0], notation) if marks and not self.is_transpose(marks[0]) else None
        if layer is None or layer.kind == "name":
            return power
        letter = layer.parts[0].label if layer.kind == "shift" else layer.label
        if layer.kind == "number":
            is_possible, is_likely = bool(notation.numbered), owner in notation.numbered
        else:
            is_likely = letter in (*LAYER_LETTERS, "i", "j")
            is_possible = is_likely or letter in notation.indices
        if not is_possible:
            return power
        indexed = self.raised(term.with_part(0, node("list", *term.upper, layer)), marks[1:])
        return either(f"superscript {letter}", *((indexed, power) if is_likely else (power, indexed)))

    def on_other(self, term: Term, item: Scripted) -> Term:
        """The scripts on something that is no name, such as a bracket."""
        for sub in item.subs:
            if term.kind in ("norm", "inner"):
                if stem(sub) != "F" and sub not in (tree.Number("1"), tree.Number("2")):
                    raise Unreadable("this norm is not supported")
                term = term._replace(label="1" if sub == tree.Number("1") else "2")
            else:
                indices = [as_index(part, self.notation) for parts in listed(sub) for part in items_of(parts)]
                if not all(indices):
                    raise Unreadable("a subscript is not understood")
                term = node("entry", term, *filter(None, indices))
        for _ in range(item.primes):
            term = node("derivative", term, self.variable_of(term))
        return self.raised(term, self.of(item))

    def variable_of(self, term: Term) -> Term:
        own = {part for part in names_in(term) if part.is_variable}
        if len(own) == 1 and (self.variable is None or self.variable.label != min(own).label):
            return min(own)
        if self.variable is None:
            raise Unreadable("a prime on a bracket does not say by what to differentiate")
        return self.variable

    def raised(self, term: Term, marks: list[tree.Node]) -> Term:
        for mark in marks:
            term = (
                node("transpose", term) if self.is_transpose(mark) else node("power", term, self.lower(mark))
            )
        return term

    def of(self, item: Scripted) -> list[tree.Node]:
        return [mark for sup in item.sups for mark in self.separate(sup)]

    def separate(self, sup: tree.Node) -> tuple[tree.Node, ...]:
        """The things in one superscript, as in `W^{[l]T}` or `x^{(i)^2}`."""
        if (
            isinstance(sup, tree.Script)
            and sup.sup
            and not sup.sub
            and bracketed_index(sup.base, self.notation)
        ):
            return sup.base, sup.sup
        items = items_of(sup)
        if len(items) == 2 and self.is_transpose(items[1]) and items[1] != tree.Symbol("t"):
            return items
        is_mark = [bool(bracketed_index(item, self.notation)) or self.is_transpose(item) for item in items]
        return items if all(is_mark[:-1]) and (is_mark[-1] or isinstance(items[-1], tree.Number)) else (sup,)

    def is_transpose(self, mark: tree.Node) -> bool:
        return stem(mark) in ("T", "top") or (stem(mark) == "t" and "t" not in self.notation.indices)


def _is_tag(mark: tree.Node) -> bool:
    """`w^*`, `w^+` and `w^{new}` are names of their own."""
    match mark.body if isinstance(mark, tree.Group) else mark:
        case tree.Symbol("*" | "+"):
            return True
        case tree.Symbol(word, "text"):
            return len(word) > 2
        case tree.Juxtaposition(items):
            return len(items) > 2 and all(len(stem(item)) == 1 for item in items)
    return False
