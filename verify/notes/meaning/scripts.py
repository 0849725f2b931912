"""Small questions about syntax trees that both the survey of a document and the lowering ask."""

from collections.abc import Container, Iterator
from dataclasses import replace
from typing import NamedTuple

from derive.syntax import tree

_SAME_LETTER = {"varepsilon": "epsilon", "varphi": "phi", "vartheta": "theta"}


class Scripted(NamedTuple):
    """An item taken apart: `f'^2_i` has the core f, one subscript, one superscript and one prime."""

    core: tree.Node
    subs: list[tree.Node]
    sups: list[tree.Node]
    primes: int


def unwrap(node: tree.Node) -> Scripted:
    if isinstance(node, tree.Prime):
        inner = unwrap(node.base)
        return inner._replace(primes=inner.primes + 1)
    if isinstance(node, tree.Script):
        core, subs, sups, primes = unwrap(node.base)
        sup = node.sup
        if isinstance(sup, tree.Prime) and isinstance(sup.base, tree.Group):  # g^{[l]'}
            sup, primes = sup.base, primes + 1
        return Scripted(core, subs + [node.sub] if node.sub else subs, sups + [sup] if sup else sups, primes)
    return Scripted(node, [], [], 0)


def stem(node: tree.Node) -> str:
    """The name that a symbol spells, with its accents ("hat:y"), or "" for anything else.

    Bold changes no name.
    """
    match node:
        case tree.Symbol(word, "operator" | "text") if len(word) > 1:
            return (
                word.lower() if word.lower() in ("softmax", "sigmoid", "relu", "tr", "diag", "loss") else word
            )
        case tree.Symbol(letter, "calligraphic"):
            return f"cal:{letter}"
        case tree.Symbol(letter):
            return _SAME_LETTER.get(letter, letter)
        case tree.Text(words) if words.isascii():
            return words
        case tree.Accent(kind, base) if inner := stem(base):
            return inner if kind == "vec" else f"{kind}:{inner}"
    return ""


def stem_of(item: tree.Node) -> str:
    return stem(unwrap(item).core)


def items_of(node: tree.Node) -> tuple[tree.Node, ...]:
    return node.items if isinstance(node, tree.Juxtaposition) else (node,)


def listed(node: tree.Node) -> tuple[tree.Node, ...]:
    return node.items if isinstance(node, tree.Sequence) else (node,)


def is_brackets(item: tree.Node, brackets: str = "([{") -> bool:
    core = unwrap(item).core
    return isinstance(core, tree.Group) and core.bracket in brackets


def letter_runs(items: tuple[tree.Node, ...]) -> Iterator[tuple[int, int, str]]:
    """Start, end and spelling of each run of letters typed with no space between.

    The last may carry scripts.
    """
    start = 0
    while start < len(items):
        end = start + 1
        if items[start] == tree.Symbol("Delta") and end < len(items) and stem_of(items[end]):
            end += 1
        while end < len(items) and _is_letter(items[end - 1]) and items[end - 1].end == items[end].start:
            is_differential = end == start + 1 and stem(items[start]) == "d" and stem_of(items[end])
            if not (is_differential or _is_letter(unwrap(items[end]).core)):
                break
            end += 1
        if end > start + 1:
            yield start, end, "".join(stem_of(item).replace(":", "") for item in items[start:end])
        start = end


def join_words(items: tuple[tree.Node, ...], words: Container[str]) -> tuple[tree.Node, ...]:
    """Make one symbol of each run of letters that spells one of the words."""
    items = tuple(_as_word(item, words) for item in items)
    joined = list(items)
    for start, end, word in reversed(list(letter_runs(items))):
        if word in words:
            joined[start:end] = [_with_core(items[end - 1], tree.Symbol(word, "text"))]
    return tuple(joined)


def _as_word(item: tree.Node, words: Container[str]) -> tree.Node:
    """`{softmax}` in braces of its own."""
    core = unwrap(item).core
    inner = (
        join_words(core.items, words)
        if isinstance(core, tree.Juxtaposition) and all(map(_is_letter, core.items))
        else ()
    )
    return _with_core(item, inner[0]) if len(inner) == 1 else item


def _is_letter(node: tree.Node) -> bool:
    return isinstance(node, tree.Symbol) and len(node.name) == 1 and node.name.isalpha() and node.font == ""


def _with_core(item: tree.Node, core: tree.Node) -> tree.Node:
    if isinstance(item, tree.Script | tree.Prime):
        return replace(item, base=_with_core(item.base, core))
    return core
