"""One definition for every layer or time step, written out for those that a step mentions."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from derive.meaning.spelling import (
    Written,
    factors_of,
    letter,
    letters_in,
    terms_of,
)
from derive.meaning.statements import Defining
from derive.syntax import tree
from derive.syntax.tree import Node
from verify.notes.scoping.forms import (
    defined_name,
    key_of,
    uses_in,
)
from verify.notes.scoping.versions import Version


def for_layers(
    versions: list[Version], sides: Iterable[Node], only_last: bool = False
) -> tuple[list[Defining], frozenset[str]]:
    """The definitions, with each that covers every layer written out for the layers that the step mentions.

    Also the letters that then only tell names apart. A sum over the layers needs the definition as it is.
    """
    sides = list(sides)
    letters = {letter for version in versions if (letter := version.stepped_letter)}
    roots = [*sides, *(version.body for version in versions)]
    binders = [binder for root in roots for binder in tree.binders_in(root)]
    letters -= {name for binder in binders for name in letters_in(binder.lower)}
    definitions = {v.key.name: Defining(v.left, v.body) for v in versions if v.stepped_letter not in letters}
    templates = [version for version in versions if version.stepped_letter in letters]
    named = [*sides, *(definition.body for definition in definitions.values())]
    mentions = (_layer(use, version) for root in named for use in uses_in(root) for version in templates)
    layers = sorted(set(filter(None, mentions)), key=str)
    written_out = [max(layers)] if only_last and layers else layers
    instances: dict[Node, Defining] = {}
    for version in templates:
        name = defined_name(version.left)
        own = _layer(name, version) if name else None
        for layer in written_out if own else ():
            assert own is not None
            moved = {str(version.stepped_letter): (layer[0], layer[1] - own[1])}
            left = _shifted(version.left, moved)
            if (spelling := defined_name(left)) and (key_of(spelling).name not in definitions):
                instances[factors_of(left)[0]] = Defining(left, _shifted(version.body, moved))
    return [*definitions.values(), *instances.values()], frozenset(letters | {layer[0] for layer in layers})


def _layer(name: Written, template: Version) -> tuple[str, int] | None:
    """The l and the 1 of `W^{[l+1]}`, or of `h_{l+1}` if the template counts below."""
    own = defined_name(template.left)
    is_above = own is not None and any(template.stepped_letter in letters_in(mark) for mark in own.above)
    scripts = (
        [mark.body for mark in name.above if isinstance(mark, tree.Group)] if is_above else name.below[:1]
    )
    counted = [found for script in scripts if (found := _counted(script))]
    is_like = not counted or counted[0][0] in (template.stepped_letter, "", "L", "T")
    return (
        counted[0]
        if counted and is_like and (is_above or own is not None and name.stem == own.stem)
        else None
    )


def _counted(node: Node) -> tuple[str, int] | None:
    name, offset = "", 0
    for term in terms_of(node):
        digits = term.operand if isinstance(term, tree.Negate) else term
        if isinstance(digits, tree.Number) and digits.text.isdigit():
            offset += int(digits.text) * (1 if digits is term else -1)
        elif letter(term) and not name:
            name = str(letter(term))
        else:
            return None
    return name, offset


def _shifted(node: Node, moved: Mapping[str, tuple[str, int]], in_script: bool = False) -> Node:
    counted = _counted(node) if in_script else None
    if counted and counted[0] in moved:
        name, offset = moved[counted[0]][0], moved[counted[0]][1] + counted[1]
        number = tree.Number(str(abs(offset)))
        if not name:
            return number
        symbol = tree.Symbol(name.lstrip("\\"))
        return tree.Add((symbol, number if offset > 0 else tree.Negate(number))) if offset else symbol
    if isinstance(node, tree.Script):
        base = _shifted(node.base, moved, in_script)
        return replace(
            node,
            base=base,
            sub=node.sub and _shifted(node.sub, moved, True),
            sup=node.sup and _shifted(node.sup, moved, isinstance(node.sup, tree.Group)),
        )
    return tree.with_children(node, lambda child: _shifted(child, moved, in_script))
