"""A step whose printed numbers are not exact: each is given an unknown multiple of its last digit."""

import re
from dataclasses import replace
from decimal import Decimal
from typing import Literal

from derive.meaning.statements import Declaring, Defining, Statements
from derive.syntax import tree
from derive.syntax.tree import Node

# How the result was printed. A rough one may be off by its last digit, or stand for a round figure.
Printing = Literal["rounded", "cut off", "rough"]
ROUNDING = r"\text{rounding "  # starts the name of an input that stands for the digits that a number lacks
ROUNDED_RESULT = ROUNDING + "result"
_MOST_NUMBERS = 40
_TENTHS = re.compile(r"\d\.\d")  # such a number is likelier exact than rounded
_HALF = Decimal("0.5")


def with_rounding(
    statements: Statements, is_approximate: bool, may_be_rounded: bool, printing: Printing = "rounded"
) -> Statements | None:
    """None if no number can have been printed in that way. `may_be_rounded` is of a whole number."""
    declared: list[Declaring] = []
    (left, right), *facts = statements.equations
    numbers = [Decimal(part.text) for part in tree.walk(left) if isinstance(part, tree.Number)]
    places = {_unit(number) for number in numbers if _digits(number) > 1 and printing == "rough"}
    results = []

    def doubt_of_input(text: str) -> Decimal | None:
        number = Decimal(text)
        is_like_the_others = _unit(number) in places and number / _unit(number) not in (1, 5)
        is_short = _digits(number) == 1 or (printing != "rough" and bool(_TENTHS.fullmatch(text)))
        return _unit(number) / 2 if "." in text and (is_like_the_others or not is_short) else None

    def doubt_of_result(text: str) -> Decimal | None:
        number = Decimal(text)
        if printing == "rough" and "." in text and _digits(number) > 1:
            return _unit(number)
        if printing == "rough" and "." not in text and number:
            return max(_HALF, min(_unit(number.normalize()) / 2, number / 20))
        if printing == "cut off" and not ("." in text and _digits(number) > 1):
            return None
        if "." in text or is_approximate or (may_be_rounded and len(text) > 2):
            return _unit(number) / 2
        return Decimal("1e-3") if may_be_rounded and not number else None

    def loosened(node: Node, is_result: bool = False) -> Node:
        if isinstance(node, tree.Number):
            doubt = (doubt_of_result if is_result else doubt_of_input)(node.text)
            if doubt is None or len(declared) > _MOST_NUMBERS:
                return node
            kind = "result" if is_result and printing != "rough" else "input"
            name = tree.Symbol(f"rounding {kind} {len(declared)}", "text")
            declared.append(Declaring(name, tree.Symbol("R", "blackboard")))
            results.extend([node] * is_result)
            if is_result and printing == "cut off":
                node = tree.Number(str(Decimal(node.text) + doubt))
            return tree.Group(
                "{", tree.Add((node, tree.Multiply((tree.Number(str(doubt)), name), ("cdot",))))
            )
        if isinstance(node, tree.Script):
            return replace(
                node,
                base=loosened(node.base),
                sup=node.sup and (node.sup if isinstance(node.sup, tree.Group) else loosened(node.sup)),
            )
        keeps = is_result and (
            isinstance(node, tree.Negate | tree.Matrix | tree.Sequence | tree.Group) or _is_scientific(node)
        )
        return tree.with_children(node, lambda child: loosened(child, keeps))

    changed = replace(
        statements,
        definitions=[Defining(d.left, loosened(d.body)) for d in statements.definitions],
        equations=[(loosened(left), loosened(right, True)), *facts],
    )
    is_changed = results if printing == "cut off" else declared
    return replace(changed, declarations=[*statements.declarations, *declared]) if is_changed else None


def _unit(number: Decimal) -> Decimal:
    return Decimal(10) ** int(number.as_tuple().exponent)


def _digits(number: Decimal) -> int:
    return len(number.as_tuple().digits)


def _is_scientific(node: Node) -> bool:
    parts = tree.children(node)
    return (
        isinstance(node, tree.Multiply)
        and isinstance(parts[-1], tree.Script)
        and parts[-1].base == tree.Number("10")
    )
