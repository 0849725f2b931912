"""The prime as a transpose, as in statistics and MATLAB: `x'Ax` and `(y - Xb)'(y - Xb)`."""

from collections.abc import Iterator
from dataclasses import replace

from derive.meaning.choices import Choices
from derive.meaning.spelling import base_of, call_brackets, factors_of
from derive.meaning.statements import Statements
from derive.syntax import tree
from derive.syntax.tree import Node

_WAYS = {"transpose": r"`x^\top y` for a transpose", "name": r"`y \, x'` or `x_2` for another name"}


def with_primes_as_transposes(statements: Statements, choices: Choices) -> Statements:
    """A name that only ever has its prime before another factor is transposed. In `x - x'` it is not."""
    nodes = [node for root in statements.roots() for node in tree.walk(root)]
    primes = [node for node in nodes if isinstance(node, tree.Prime)]
    if not primes or any("'" in name for name in statements.wanted):
        return statements
    pairs = [
        (prime, after) for node in nodes for item, after in _neighbours(node) if (prime := _prime_of(item))
    ]
    leading = {id(prime) for prime, _ in pairs}
    names = {base_of(prime) for prime in primes if id(prime) not in leading and not call_brackets(prime)}
    has_arrays = any(_is_array(node) for node in nodes)
    evidence = [
        (prime, after)
        for prime, after in pairs
        if base_of(prime) not in names and (has_arrays if call_brackets(prime) else not call_brackets(after))
    ]
    if not evidence:
        return statements
    is_clear = has_arrays or any(base_of(prime) == base_of(after) for prime, after in evidence)
    if not is_clear and choices.pick(("prime", None), evidence[0][0], _WAYS) == "name":
        return statements
    is_function = {
        base_of(prime) for prime, after in pairs if call_brackets(after) and not _is_array(base_of(prime))
    }
    kept = names | {base for base in is_function if not call_brackets(base)} - {
        base_of(p) for p, _ in evidence
    }
    return statements.map(lambda node: _transposed(node, kept))


def _neighbours(node: Node) -> Iterator[tuple[Node, Node]]:
    if isinstance(node, tree.Juxtaposition):
        yield from zip(node.items, node.items[1:], strict=False)
    elif isinstance(node, tree.Multiply):
        for left, operator, right in zip(node.operands, node.operators, node.operands[1:], strict=False):
            if operator in ("*", "@"):
                yield factors_of(left)[-1], factors_of(right)[0]


def _prime_of(node: Node) -> Node | None:
    """The prime of `x'`, `x_i'` or `x'_i`."""
    node = node.base if isinstance(node, tree.Script) and not node.sup else node
    return node if isinstance(node, tree.Prime) else None


def _is_array(node: Node) -> bool:
    return isinstance(node, tree.Symbol) and (
        node.font == "bold" or node.name in ("beta", *"ABCQWXZ", "Sigma")
    )


def _transposed(node: Node, kept: set[Node]) -> Node:
    top = tree.Symbol("top", start=node.start)
    if base_of(node) not in kept:
        match node:
            case tree.Script(tree.Prime(base), _, None):
                node = replace(node, base=base, sup=top)
            case tree.Prime(base):
                node = tree.Script(base, None, top, start=node.start, end=node.end)
    return tree.with_children(node, lambda child: _transposed(child, kept))
