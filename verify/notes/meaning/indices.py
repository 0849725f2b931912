"""What the scripts on a name say: indices, parts of the name, a power or a transpose."""

from dataclasses import dataclass, field

from derive.syntax import tree
from verify.notes.meaning.notation import Notation
from verify.notes.meaning.scripts import items_of, listed, stem, unwrap
from verify.notes.meaning.terms import Term, Unreadable, index, name, node, number

LAYER_LETTERS = ("l", "L", "ell", "t")
_TAGS = ("ih", "hi", "xi", "min", "lin", "nll")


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
        case tree.Prime(tree.Symbol(letter)):
            return index(letter + "'")
        case tree.Script(tree.Symbol(letter), None, tree.Symbol("*")):
            return index(letter + "*")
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
    if isinstance(first, tree.Script) and first.sub and len(spelled(first.base)) > 1:
        result.tag += "_" + spelled(first.base)  # x_{{scaled}_j}
        result.indices += subscripts(owner, [first.sub], notation).indices
        return
    found, word = [as_index(item, notation) for item in items], "".join(map(spelled, items))
    if all(found) and _are_indices(owner, list(filter(None, found)), word, notation, is_alone):
        result.indices += filter(None, found)
    elif all(map(spelled, items)):
        result.tag += "_" + word
    else:
        raise Unreadable("a subscript is not understood")


def _are_indices(owner: str, terms: list[Term], word: str, notation: Notation, is_alone: bool) -> bool:
    """`z_{ni}` and `u_o` beside `u_w` have indices; `W_Q`, `W_{hh}` and `d_{in}` have tags."""
    known = [term.kind != "index" or term.label.rstrip("'*") in notation.indices for term in terms]
    if len(terms) == 1:
        if known[0] or (word == "y" and owner != "W") or (word.islower() and not is_alone):
            return True
        return owner in notation.indexed and (word.islower() or word in notation.sizes | {"L"})
    if terms[-1].kind == "number" and not known[0]:  # the h1 and o1 of units that have names
        return False
    if word == "in":
        return owner not in ("W", "w", "C", "d", "n", "D")
    return word not in _TAGS and (all(known) or (len(terms) == 2 and any(known)))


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
