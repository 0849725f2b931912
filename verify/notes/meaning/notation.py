"""The habits of one document: which letters are indices, sizes or functions, and which spell a word."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

from derive.syntax import tree
from verify.notes.meaning.scripts import (
    is_brackets,
    items_of,
    join_words,
    letter_runs,
    listed,
    stem,
    stem_of,
    unwrap,
)
from verify.notes.reading.document import Document

_WORD = re.compile(r"(?=.*[aeiou])[A-Za-z][a-z]{2,}|(?:[A-Z][a-z]+){2,}|ReLU|GELU|MSE|BCE|NLL|LSE|CE|KL")
STATISTICS = ("E", "Var", "var", "Cov", "cov")  # of a random variable, so no functions of its value


@dataclass
class Notation:
    words: set[str] = field(default_factory=set)
    indices: set[str] = field(default_factory=lambda: {*"ijklmn", "ell"})
    sizes: set[str] = field(default_factory=lambda: set("NnmMCKDB"))
    functions: set[str] = field(default_factory=set)
    variables: set[str] = field(default_factory=set)  # names that stand somewhere with no bracket after them
    indexed: set[str] = field(default_factory=set)  # names that have one index somewhere
    numbered: set[str] = field(default_factory=set)  # names whose superscript digit is a layer, as in W^1
    squared: set[str] = field(default_factory=set)  # names such as σ², which is defined as a whole
    bold: set[str] = field(default_factory=set)
    defines_e: bool = False  # as in e = y - a, after which e² is a squared error


def survey(document: Document) -> Notation:
    notation = Notation()
    nodes = [part for chain in document.chains for m in chain.members if m.node for part in tree.walk(m.node)]
    heads = [
        chain.members[0].node
        for chain in document.chains
        if chain.members[0].node and chain.members[1:] and chain.members[1].relation in ("=", ":=")
    ]
    notation.words = _words(nodes, heads)
    for part in nodes:
        _note_letters(notation, part)
    for part in nodes:
        _note_names(notation, part)
    _note_heads(notation, heads)
    return notation


def _words(nodes: list[tree.Node], heads: list[tree.Node]) -> set[str]:
    """A run of letters is a word if it reads like one, or if it is defined and is no product of known
    names."""
    in_scripts = {id(part.sub) for part in nodes if isinstance(part, tree.Script)}
    runs, single = set(), set()
    for part in nodes:
        if isinstance(part, tree.Juxtaposition) and id(part) not in in_scripts:
            for start, end, word in letter_runs(part.items):
                runs.add(word)
                single |= {id(unwrap(item).core) for item in part.items[start:end]}
    letters = {part.name for part in nodes if isinstance(part, tree.Symbol) and id(part) not in single}
    words = {word for word in runs if _reads_like_a_word(word, letters)}
    for items in map(items_of, heads):
        for start, end, word in letter_runs(items):
            if start == 0 and all(map(is_brackets, items[end:])) and _may_be_defined(word, letters):
                words.add(word)
    gradients = {
        run for run in runs if run[0] == "d" and run[1:].isupper()
    }  # with dW = ..., dZ is a name too
    return words | gradients if words & gradients else words


def _reads_like_a_word(run: str, letters: set[str]) -> bool:
    is_product = len(run) == 3 and letters >= set(run[:-1]) and run not in ("var", "out", "net", "sum", "std")
    return bool(_WORD.fullmatch(run)) and not is_product


def _may_be_defined(run: str, letters: set[str]) -> bool:
    """`dW = ...` and `SSE = ...` define a name, and `Ax = ...` does not."""
    if run.startswith(("d", "Delta")) or (run.islower() and len(run) > 2):
        return True
    return run[0].isupper() == run[1].isupper() and not letters >= set(run)


def _note_letters(notation: Notation, part: tree.Node) -> None:
    match part:
        case tree.BigOperator(_, lower, upper):
            for condition in listed(lower) if lower else ():
                first = condition.members[0] if isinstance(condition, tree.Relation) else condition
                if len(items_of(first)) <= 2:
                    notation.indices |= {stem(item) for item in items_of(first) if stem(item)}
                if isinstance(condition, tree.Relation) and condition.operators[0] in ("<", "leq"):
                    notation.sizes |= {stem(condition.members[-1])} - notation.indices
            if upper:
                size = stem(upper.terms[0] if isinstance(upper, tree.Add) else upper)
                notation.sizes |= {size} - set("ijkt")
        case tree.Script(tree.Symbol("R", "blackboard"), _, sup) if sup:
            notation.sizes |= {stem(item) for item in tree.walk(sup)}
        case tree.Script(_, tree.Add((tree.Symbol(letter), _))) if letter.islower():
            notation.indices.add(letter)
    notation.sizes.discard("")


def _note_names(notation: Notation, part: tree.Node) -> None:
    match part:
        case tree.Symbol(letter, "bold") | tree.Accent("vec", tree.Symbol(letter)):
            notation.bold.add(letter)
        case tree.Script(base, sub, sup):
            if isinstance(sub, tree.Number) or (sub and stem(sub) in notation.indices):
                notation.indexed.add(stem(base))
            if sup == tree.Number("1") and stem(base) != "e":
                notation.numbered.add(stem(base))
    if not isinstance(part, tree.Juxtaposition):
        if not isinstance(part, tree.Script | tree.Prime | tree.Accent):
            notation.variables |= {stem_of(child) for child in tree.children(part)}
        return
    items = join_words(part.items, notation.words)
    for item, after in zip(items, [*items[1:], None], strict=True):
        group = unwrap(after).core if after else None
        if not isinstance(group, tree.Group):
            if items[0] != tree.Symbol("partial", "operator"):
                notation.variables.add(stem_of(item))
        elif group.bracket == "(" and (unwrap(item).primes or _is_argument_list(group.body)):
            notation.functions.add(stem_of(item))


def _is_argument_list(body: tree.Node) -> bool:
    return isinstance(body, tree.Sequence) or isinstance(body, tree.Relation) and "mid" in body.operators


def _note_heads(notation: Notation, heads: list[tree.Node]) -> None:
    notation.defines_e = tree.Symbol("e") in heads
    exponents: dict[str, set[str]] = defaultdict(set)
    for head in heads:
        match join_words(items_of(head), notation.words):
            case (item, after) if (
                isinstance(group := unwrap(after).core, tree.Group) and group.bracket == "("
            ):
                if not isinstance(group.body, tree.Add):
                    notation.functions.add(stem_of(item))
            case (tree.Script(base, _, tree.Number(digits)),) if stem(base):
                exponents[stem(base)].add(digits)
    for name, seen in exponents.items():
        if seen == {"2"} and name in ("sigma", "s", "hat:sigma"):
            notation.squared.add(name)
        elif notation.numbered:
            notation.numbered.add(name)
