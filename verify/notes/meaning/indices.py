"""What the scripts on a name say: indices, parts of the name, a power or a transpose."""

from dataclasses import dataclass, field

from derive.syntax import tree
from verify.notes.meaning.notation import Notation
from verify.notes.meaning.scripts import items_of, listed, stem, unwrap
from verify.notes.meaning.terms import Term, Unreadable, index, name, node, number

LAYER_LETTERS = ("l", "L", "ell", "t")
_TAGS = ("in", "ih", "hi", "xi", "min", "lin", "nll", "kl")


@dataclass
class Subscripts:
    tag: str = ""  # the part that belongs to the name, as in W_{out}
    indices: list[Term] = field(default_factory=list)


def as_index(item: tree.Node, notation: Notation) -> Term | None:
    """A number, a letter, `l+1`, or a class label such as `y_i`."""
    match item:
        case tree.Number(digits) if digits.isdecimal() and len(digits) < 7:
            return number(int(digits))
        case tree.Symbol(letter) if (len(letter) == 1 and letter.isalpha()) or letter in notation.indices:
            return index(letter)
        case tree.Prime(tree.Symbol(letter)) | tree.Script(tree.Symbol(letter), None, tree.Symbol("*")):
            return index(letter + "'")
        case tree.Add((first, tree.Number(digits) | tree.Negate(tree.Number(digits)) as second)):
            base = as_index(first, notation)
            if base and base.kind == "index" and digits.isdecimal() and len(digits) < 3:
                return node("shift", base, label=f"-{digits}" if isinstance(second, tree.Negate) else digits)
        case tree.Script() if stem((parts := unwrap(item)).core):
            below = subscripts(stem(parts.core), parts.subs, notation)
            upper = [bracketed_index(sup, notation) or as_index(sup, notation) for sup in parts.sups]
            if all(upper):
                return name(stem(parts.core) + below.tag, filter(None, upper), below.indices)
    return None


def bracketed_index(item: tree.Node, notation: Notation) -> Term | None:
    return as_index(item.body, notation) if isinstance(item, tree.Group) and item.bracket in "([" else None


def subscripts(owner: str, subs: list[tree.Node], notation: Notation) -> Subscripts:
    result = Subscripts()
    for sub in subs:
        for part in listed(sub.body if isinstance(sub, tree.Group) else sub):
            _read_part(owner, items_of(part), notation, result, is_alone=not isinstance(sub, tree.Sequence))
    return result


def _read_part(
    owner: str, items: tuple[tree.Node, ...], notation: Notation, result: Subscripts, is_alone: bool
) -> None:
    first = items[0]
    if len(items) == 1 and isinstance(first, tree.Number) and len(first.text) == 2 and is_alone:
        result.indices += map(number, first.text)  # w_{12}
        return
    if (
        isinstance(first, tree.Script)
        and len(spelled(first.base)) > 1
        and not stem(first.base).count(":")
        and first.sub
    ):
        result.tag += "_" + spelled(first.base)  # x_{{scaled}_j}
        result.indices += subscripts(owner, [first.sub], notation).indices
        return
    found = [as_index(item, notation) for item in items]
    known = [
        term is not None and (term.kind != "index" or term.label.rstrip("'") in notation.indices)
        for term in found
    ]
    word = "".join(map(spelled, items))
    if len(items) == 1:
        is_index = known[0] or (
            owner in notation.indexed and (word.islower() or word in notation.sizes | {"L"})
        )
        is_index = is_index or (not is_alone and word.islower()) or (word == "y" and owner != "W")
    else:
        is_index = word not in _TAGS[: 2 if notation.indices >= set(word) else None] and (
            all(known) or len(items) == 2 and any(known)
        )
        is_index = is_index or (word == "in" and owner not in ("W", "w", "C", "d", "n", "D"))
    if is_index and all(found):
        result.indices += filter(None, found)
    elif all(map(spelled, items)):
        result.tag += "_" + word
    else:
        raise Unreadable("a subscript is not understood")


def spelled(item: tree.Node) -> str:
    """The text of a script that is a label, such as `new` or `neg-sample`, or "" if it is none."""
    match item:
        case tree.Number(text):
            return text
        case tree.Juxtaposition(items) | tree.Add(items):
            return "".join(map(spelled, items))
        case tree.Negate(operand) | tree.Group(_, operand):
            return spelled(operand)
    return stem(item).rpartition(":")[2]
