"""The cross-entropy by name, where the text gives no formula for it."""

from collections.abc import Iterable

from derive.meaning.spelling import arguments, bare, base_of, factors_of, name_of, side_by_side, written
from derive.syntax import tree
from derive.syntax.tree import Node

NAMES = frozenset({"CE", "CrossEntropy", "crossentropy", "cross_entropy"})
_LABELS = ("y", "t")


def undefined_among(lefts: Iterable[Node]) -> frozenset[str]:
    return NAMES - {name_of(base_of(factors_of(left)[0])) for left in lefts}


def with_losses(node: Node, names: frozenset[str]) -> Node:
    """`−Σ y ⊙ log ŷ` for `CE(y, ŷ)` and for `CE(ŷ, y)`. One of logits is left as it is."""
    node = tree.with_children(node, lambda child: with_losses(child, names))
    match factors_of(node):
        case (*before, tree.Symbol(name), tree.Group("(") as brackets) if name in names:
            given = {
                own.stem: part for part in arguments(brackets) if (own := written(part)) and not own.below
            }
            labels = [part for stem, part in given.items() if stem in _LABELS]
            shares = [part for stem, part in given.items() if stem.startswith(r"\hat") or bare(stem) == "p"]
            if len(labels) == len(shares) == 1 and len(arguments(brackets)) == 2:
                logs = tree.NamedCall("log", (shares[0],), start=node.start)
                total = tree.NamedCall("vdot", (labels[0], logs), start=node.start)
                return side_by_side([*before, tree.Group("(", tree.Negate(total), start=node.start)])
    return node
