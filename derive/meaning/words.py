"""Letters typed with no space between them: a product such as `wx`, or one word such as `dO` or `loss`."""

import re
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import replace
from itertools import takewhile

from derive.meaning import habits
from derive.meaning.choices import Choices
from derive.meaning.spelling import (
    base_of,
    call_brackets,
    factors_of,
    letters_in,
    name_of,
    side_by_side,
    sub_of,
)
from derive.syntax import tree
from derive.syntax.tree import Node
from derive.syntax.vocabulary import GREEK

# `\Delta w` and `dW` are names, unless the prefix also stands alone. `\delta h` must be defined.
_PREFIXES = ("Delta", "d", "delta")


def _text(node: Node) -> str:
    """The character that a node adds to a run, or nothing."""
    head = base_of(node)
    if isinstance(head, tree.Number):
        return head.text if head.text.isdigit() else ""
    return head.name if isinstance(head, tree.Symbol) and len(head.name) == 1 and not head.font else ""


def runs(items: tuple[Node, ...]) -> Iterator[list[Node]]:
    """Each run of letters, of which only the last may carry scripts, and each other item alone."""
    run: list[Node] = []
    for item in items:
        goes_on = (
            run and _text(run[0]).isalpha() and run[-1] is base_of(run[-1]) and run[-1].end == item.start
        )
        if run and not (goes_on and _text(item)):
            yield run
            run = []
        run.append(item)
    yield run


def whole_word(node: Node) -> str | None:
    r"""The word that a left side such as `loss`, `dW_1`, `\Delta w` or `MSE(w)` spells."""
    items = list(takewhile(lambda item: not call_brackets(item), factors_of(node)))
    if len(items) < 2:
        return None
    if len(items) == 2 and (prefixed := _prefixed(items[0], items[1])):
        return prefixed
    return "".join(map(_text, items)) if len(list(runs(tuple(items)))) == 1 else None


def _prefixed(prefix: Node, item: Node) -> str | None:
    head, accent = base_of(item), ""
    if isinstance(head, tree.Accent):
        accent, head = f"_{head.kind}", head.base
    is_name = isinstance(head, tree.Symbol) and head.font != "operator" and head.name.isalnum()
    if not (
        isinstance(prefix, tree.Symbol) and prefix.name in _PREFIXES and prefix.font != "operator" and is_name
    ):
        return None
    assert isinstance(head, tree.Symbol)
    return f"{prefix.name}{' ' * (prefix.name != 'd')}{head.name}{accent}"


def _starts_with_a_count(node: tree.Fraction) -> bool:
    r"""The d of `\frac{x}{d \, r^3}`, with no d above it."""
    first, *rest = factors_of(node.denominator)
    is_apart = bool(rest) and first == tree.Symbol("d") and first.end != rest[0].start
    return is_apart and not any(map(_is_d, tree.walk(node.numerator)))


def _with_head(node: Node, head: Node) -> Node:
    if isinstance(node, tree.Script | tree.Prime):
        return replace(node, base=_with_head(node.base, head), start=head.start)
    return head


@tree.remembered
def _standing_alone(node: Node) -> frozenset[str]:
    """The letters that somewhere stand outside any run."""
    if isinstance(node, tree.Symbol):
        return frozenset([node.name])
    parts = [part for part in tree.children(node) if part is not sub_of(node)]
    if isinstance(node, tree.Juxtaposition):
        parts = []
        for run in runs(node.items):
            is_prefix = run[-1] is not node.items[-1] and name_of(run[0]) in _PREFIXES
            inner = run if len(run) == 1 and not is_prefix else tree.children(run[-1])
            parts += [part for part in inner if len(run) == 1 or part is not base_of(run[-1])]
    return frozenset().union(*map(_standing_alone, parts))


@tree.remembered
def _summed(node: Node) -> frozenset[str]:
    return frozenset().union(*(letters_in(binder.lower) for binder in tree.binders_in(node)))


class Words:
    """Joins the runs that are words, by what the whole text shows."""

    def __init__(
        self,
        nodes: Iterable[Node],
        named: Container[str],
        is_function: Callable[[str], bool],
        choices: Choices,
    ) -> None:
        """`named` holds the names that the text defines, or that the caller asks for."""
        self.named, self.is_function, self.choices = named, is_function, choices
        roots = list(nodes)
        self.alone = frozenset().union(*map(_standing_alone, roots))
        self.summed = frozenset().union(*map(_summed, roots))

    def joined(self, node: Node) -> Node:
        """The same syntax, with each word as one symbol: `loss` for l, o, s, s."""
        if not _may_have_words(node):
            return node
        if isinstance(node, tree.Script):  # a subscript is a run of indices
            node = _with_label_words(self._with_labels_before_commas(node))
            return tree.with_children(node, lambda part: part if part is node.sub else self.joined(part))
        if isinstance(node, tree.BigOperator):
            return replace(node, body=self.joined(node.body))
        if isinstance(node, tree.Multiply) and node.operators[0] == "/":
            quotient = tree.Fraction(*node.operands[:2], start=node.start, end=node.operands[1].end)
            if _is_derivative(quotient):
                rest = replace(node, operands=(quotient, *node.operands[2:]), operators=node.operators[1:])
                return self.joined(rest if rest.operators else quotient)
        if isinstance(node, tree.Fraction) and _is_derivative(node):
            return replace(
                node, numerator=self._after_d(node.numerator), denominator=self._after_d(node.denominator)
            )
        if isinstance(node, tree.Fraction) and _starts_with_a_count(node):
            count, *others = factors_of(node.denominator)
            below = side_by_side([count, *factors_of(self.joined(side_by_side(others)))])
            return replace(node, numerator=self.joined(node.numerator), denominator=below)
        if not isinstance(node, tree.Juxtaposition):
            return tree.with_children(node, self.joined)
        groups, items = list(runs(node.items)), []
        for run, after in zip(groups, [*groups[1:], []], strict=True):
            items += self._run(run, after[0] if after else None) if len(run) > 1 else run
        return side_by_side([self.joined(item) for item in self._with_prefixes(items)])

    def _with_labels_before_commas(self, node: tree.Script) -> tree.Script:
        """The words in `y_{pred,i}` and `y_{bt,i}` are labels, but `A_{ij,k}` has three indices."""
        if not isinstance(node.sub, tree.Sequence):
            return node
        has_lone_letter = any(isinstance(piece, tree.Symbol) for piece in node.sub.items)

        def is_label(text: str) -> bool:
            has_no_index = not set(text) <= habits.INDICES | self.summed
            return _is_label_word(text) or (has_no_index and has_lone_letter and self.choices.lenient)

        pieces = [_as_word(piece) if is_label(_letters(piece)) else piece for piece in node.sub.items]
        return replace(node, sub=replace(node.sub, items=tuple(pieces)))

    def _after_d(self, node: Node) -> Node:
        """Each d of a derivative becomes an operator, and what follows it is read as usual."""
        items = factors_of(node)
        marks = [item for item in items[:-1] or items if _is_d(item)]
        marked = [
            _with_head(item, tree.Symbol("d", "operator", start=item.start)) if item in marks else item
            for item in items
        ]
        return self.joined(side_by_side(marked))

    def _run(self, run: list[Node], after: Node | None) -> list[Node]:
        word = "".join(map(_text, run))
        if after is not None and word not in self.named:
            for cut in range(min(len(run) - 1, 3)):  # `ylog(p)`
                is_plain = len(word) - cut > 2 or call_brackets(after)
                if self.is_function(word[cut:].lower()) and word[cut:] not in GREEK.split() and is_plain:
                    return [*run[:cut], self._one(run[cut:], word[cut:], "operator")]
        if self._is_word(word, run[0], bool(after and call_brackets(after))):
            return [self._one(run, word, "" if word in GREEK.split() else "text")]
        return run

    @staticmethod
    def _one(run: list[Node], word: str, font: tree.Font) -> Node:
        return _with_head(run[-1], tree.Symbol(word, font, start=run[0].start, end=base_of(run[-1]).end))

    def _is_word(self, word: str, node: Node, is_called: bool) -> bool:
        """`loss` and `x1` are words, `wx` is a product, and `abc` may be either."""
        is_new = self.alone.isdisjoint(word)
        if word in self.named or word in GREEK.split() or re.fullmatch(r"[A-Za-z]+\d+", word):
            return True
        if not word.isalpha() or set(word) <= self.alone:
            return False
        has_vowel = bool(re.search("[aeiou]", word)) and word[1:].islower()
        if (has_vowel and (len(word) > 3 or is_called and len(word) > 2)) or (
            word in habits.LABEL_WORDS and is_new
        ):
            return True
        ways = {"word": rf"`\text{{{word}}}` for one name", "product": f"`{' '.join(word)}` for a product"}
        if is_new and len(word) > 2 and (has_vowel or (is_called and word.isupper())):
            return self.choices.pick(("word", word), node, ways) == "word"
        return (
            self.choices.pick(("word", word), node, "product", ["word"] * (is_new and word.isupper()))
            == "word"
        )

    def _with_prefixes(self, items: list[Node]) -> Iterator[Node]:
        pending = items[::-1]
        while pending:
            item = pending.pop()
            word = _prefixed(item, pending[-1]) if pending else None
            if word and self._is_prefixed(word, item, pending[-1]):
                item = self._one([item, pending.pop()], word, "text")
            yield item

    def _is_prefixed(self, word: str, prefix: Node, item: Node) -> bool:
        r"""`dW` and `\Delta w` are names, unless d or Δ also stands alone."""
        if word in self.named:
            return True
        if name_of(prefix) in self.alone | {"delta"}:
            return False
        if not _is_d(prefix):
            return True
        rest = word[1:]
        if prefix.end != item.start and not self.choices.lenient:
            return False
        if rest[0].isupper() or (rest in self.named and prefix.end == item.start):
            return True
        ways = {"word": rf"`\text{{{word}}}` for one name", "product": rf"`d \cdot {rest}` for a product"}
        return (rest in self.alone or rest in self.named) and self.choices.pick(
            ("word", word), prefix, ways
        ) == "word"


@tree.remembered
def _may_have_words(node: Node) -> bool:
    """Whether it has letters with no space between them, or a d or a Δ."""
    if isinstance(node, tree.Symbol):
        return node.name in _PREFIXES
    has_run = isinstance(node, tree.Juxtaposition) and any(len(run) > 1 for run in runs(node.items))
    is_quotient = isinstance(node, tree.Multiply) and node.operators[0] == "/"
    return has_run or is_quotient or any(map(_may_have_words, tree.children(node)))


def _with_label_words(node: tree.Script) -> tree.Script:
    """The words in `x^{max}`, `W^{xh}` and `w_{{scaled}_j}` are labels."""
    if isinstance(below := node.sub, tree.Script) and below.sub and _is_label_word(_letters(below.base)):
        node = replace(node, sub=tree.Sequence((_as_word(below.base), below.sub), start=below.start))
    if node.sup and (above := _letters(node.sup)):
        base = base_of(node)
        is_weight = isinstance(base, tree.Symbol) and base.name in habits.WEIGHT_MATRICES | {"U"}
        if (above in habits.LABEL_WORDS and len(above) > 2) or (is_weight and above.islower()):
            node = replace(node, sup=_as_word(node.sup))
    return node


def _letters(node: Node) -> str:
    """The text of a run of two or more letters with no scripts, or nothing."""
    if not isinstance(node, tree.Juxtaposition) or not all(isinstance(n, tree.Symbol) for n in node.items):
        return ""
    text = "".join(map(_text, node.items))
    return (
        text
        if len(text) == len(node.items) == node.items[-1].end - node.items[0].start and text.isalpha()
        else ""
    )


def _is_label_word(text: str) -> bool:
    return len(text) > 2 and bool(re.search("[aeou]", text))


def _as_word(node: Node) -> Node:
    return tree.Symbol(_letters(node), "text", start=node.start, end=node.end)


def _is_d(node: Node) -> bool:
    head = base_of(node)
    return isinstance(head, tree.Symbol) and head.name == "d" and sub_of(node) is None


def _is_derivative(node: tree.Fraction) -> bool:
    """`d/dx` and `dy/dx`, but not `d/(d + 1)`."""
    above, below = factors_of(node.numerator), factors_of(node.denominator)
    signs = [
        _is_d(item) or base_of(item) == tree.Symbol("partial", "operator") for item in (above[0], below[0])
    ]
    return all(signs) and len(below) > 1
