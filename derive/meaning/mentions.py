"""The term for a name: an index, a size, a constant, a parameter, an input or a definition."""

from sympy import S

from derive.meaning import habits
from derive.meaning.bound_terms import Bound, BoundTerm, Letter, Range, Scope, apply, constant
from derive.meaning.choices import refuse
from derive.meaning.kinds import unsigned
from derive.meaning.scripts import Mention
from derive.meaning.spelling import bare, is_transpose, items, letter, letters_in
from derive.syntax import tree
from derive.syntax.tree import Node


def mentioned(mention: Mention, node: Node, scope: Scope) -> BoundTerm:
    """`x_i^2`: the name at its indices, raised to its powers."""
    value = _value(mention, node, scope)
    for power in mention.powers:
        value = raised(value, power, scope)
    return value


def _value(mention: Mention, node: Node, scope: Scope) -> BoundTerm:
    name, symbols = mention.name, scope.symbols
    if name in scope.arguments:
        return picked(scope.arguments[name], list(mention.indices), scope)
    if name in scope.letters and not mention.indices and name not in symbols.defined:
        return BoundTerm("letter", (), node, scope.letters[name])
    if name in symbols.sizes and name not in symbols.defined:
        if mention.indices:
            raise refuse(f"{name} is a size, so it takes no index", node)
        return BoundTerm("size", (), node, name)
    if name == r"\pi" and not mention.indices and not mention.is_bold and name in symbols.evidence.counts:
        ways = {"number": "another letter for the array", "array": r"`\boldsymbol{\pi}` for all its entries"}
        if scope.choices.pick(("pi", None), node, ways) == "number":
            return constant(S.Pi, node)
    if not symbols.is_users(name) and (usual := _usual_meaning(mention, node, scope)):
        return usual
    scope.found.first_use.setdefault(name, node)
    if mention.is_bold:
        scope.found.bold.add(name)
    if mention.brackets:
        scope.found.above.setdefault(name, mention.brackets[0])
    places = tuple(place(index, scope, mention.name) for index in mention.indices)
    return BoundTerm("name", (), node, name, places, is_declared=name in symbols.declared)


def _usual_meaning(mention: Mention, node: Node, scope: Scope) -> BoundTerm | None:
    r"""`\pi`, `e`, `\delta_{ij}` and `\bar{x}`, where the text does not define them."""
    name, evidence = mention.name, scope.symbols.evidence
    if name == r"\delta" and len(mention.indices) == 2:
        return apply("compare", node, *(place(index, scope) for index in mention.indices), detail="=")
    if name == r"\pi" and not mention.indices and not mention.is_bold and name not in evidence.counts:
        return constant(S.Pi, node)
    if node == tree.Symbol("e") and scope.symbols.census.has_exponential and name not in evidence.counts:
        return constant(S.Exp1, node)
    if name.startswith(r"\bar{") and name not in scope.found.extra:
        _define_mean(mention, node, scope)
    return None


def _define_mean(mention: Mention, node: Node, scope: Scope) -> None:
    """Beside x_i, an x̄ that has one index fewer is their mean."""
    inner = mention.name[len(r"\bar{") : -1]
    counts = scope.symbols.evidence.counts.get(inner, set())
    count = max(counts, default=0) + (inner in scope.symbols.evidence.layered)
    if count != len(mention.indices) + 1:
        return
    axis = 0
    if mention.indices:
        uses = [use.name.below for use in scope.symbols.census.by_stem[inner] if len(use.name.below) == count]
        kept = {below.index(index) for below in uses for index in mention.indices if index in below}
        if len(kept) != count - 1:
            raise refuse(f"say which index the mean {mention.name} is taken over, by defining it", node)
        axis = min(set(range(count)) - kept)
    letters = [Letter(name, node) for name in "ijkl"[:count]]
    entry = BoundTerm("name", (), node, inner, tuple(BoundTerm("letter", (), node, own) for own in letters))
    mean = BoundTerm("reduce", (entry,), node, Range("mean", (letters.pop(axis),)))
    scope.found.first_use.setdefault(inner, node)
    scope.found.extra[mention.name] = Bound(mention.name, tuple(letters), mean, node)


def place(node: Node, scope: Scope, of: str = "") -> BoundTerm:
    """An index. A letter that nothing binds is an input of whole numbers, unless it is a slip."""
    name, symbols = letter(node), scope.symbols
    if name in scope.letters and name not in scope.arguments:
        return BoundTerm("letter", (), node, scope.letters[str(name)])
    if (
        name
        and name.isupper()
        and of.partition("^")[0] in symbols.evidence.stepped
        and name not in symbols.defined
    ):
        symbols.sizes.add(name)  # h_T is the last step
    labels = {letter(part.base) for part in tree.walk(node) if isinstance(part, tree.Script)}  # the i of i_n
    for free in letters_in(node) - scope.letters.keys() - symbols.sizes - scope.arguments.keys() - labels:
        carriers = {use.name.stem for use in symbols.census.uses if node in use.name.below}
        is_among_indices = (
            scope.letters
            or len(carriers) > 1
            or any(
                use.node is node and symbols.census.summed[use.statement]
                for use in symbols.census.by_stem.get(free, ())
            )
        )
        if (
            is_among_indices
            and not scope.choices.lenient
            and free in habits.ALWAYS_INDICES | {"n"}
            and free not in symbols.declared
        ):
            raise refuse(
                f"the index {free} is free on the right side only: sum over it, or put it on the left too "
                rf"(a label is written `_{{\text{{old}}}}`, and a class number `{free} \in \mathbb{{N}}`)",
                node,
            )
    return scope.term(node)


def picked(value: BoundTerm, indices: list[Node], scope: Scope) -> BoundTerm:
    """`(W x)_i`"""
    places = tuple(place(index, scope) for index in indices)
    if places and value.op == "name":
        return BoundTerm("name", (), value.node, value.detail, value.places + places)
    return BoundTerm("pick", (value,), indices[0], None, places) if places else value


def scripted(value: BoundTerm, node: Node, scope: Scope) -> BoundTerm:
    """Apply the indices and the power that are written on a bracket."""
    if isinstance(node, tree.Prime):
        raise refuse("a derivative inside a formula is not supported", node)
    if not isinstance(node, tree.Script):
        return value
    value = scripted(value, node.base, scope)
    if tree.Symbol("+") in (node.sub, node.sup):
        value = apply("function", node, value, detail="relu")
    elif node.sub:
        value = picked(value, items(node.sub), scope)
    return value if node.sup in (None, tree.Symbol("+")) else raised(value, node.sup or node, scope)


def raised(value: BoundTerm, power: Node, scope: Scope) -> BoundTerm:
    """`x^2`, `x^T` or `A^{-T}`."""
    if isinstance(power, tree.Entrywise):
        return apply("power", power, value, scope.term(power.exponent), detail="entrywise")
    if power == tree.Negate(tree.Symbol("top")) or (
        power == tree.Negate(tree.Symbol("T"))
        and not (_is_number("T", scope) or _is_a_rate(value, power, scope))
    ):
        return apply("transpose", power, apply("inverse", power, value))
    if power == tree.Symbol("t") and not _is_number("t", scope) and scope.choices.lenient:
        return apply("transpose", power, value)
    if not is_transpose(power):
        exponent = scope.term(power)
        is_root = scope.choices.lenient and unsigned(exponent).op == "divide"
        return apply("root" if is_root else "power", power, value, exponent)
    if power == tree.Symbol("T") and (_is_number("T", scope) or _is_a_rate(value, power, scope)):
        is_size = "T" in scope.symbols.sizes
        if not is_size:
            scope.found.first_use.setdefault("T", power)
        exponent = BoundTerm(
            "size" if is_size else "name", (), power, "T", is_declared=scope.symbols.is_users("T")
        )
        return apply("transpose or power", power, value, exponent)
    if value.op == "name" and len(value.places) == 2:
        is_entry = bare(value.detail).isupper() or scope.choices.lenient
        if is_entry and power == tree.Symbol("T") and not scope.choices.lenient:
            raise refuse(
                r"write `^\top` for an entry of the transpose, or declare `T \in \mathbb{R}` for a power",
                power,
            )
        if (
            scope.choices.pick(
                ("transposed", value.detail), power, "entry" if is_entry else "vector", ["vector"]
            )
            == "entry"
        ):
            return BoundTerm("name", (), value.node, value.detail, value.places[::-1])
    return apply("transpose", power, value)


def _is_a_rate(base: BoundTerm, power: Node, scope: Scope) -> bool:
    r"""`2^T`, `\gamma^T` and `(1 + r)^T` may be powers, though T stands nowhere else."""
    if base.op == "name":
        return base.detail == r"\gamma" and base.detail not in scope.found.bold
    if base.op != "add" or all(operand.op != "constant" for operand in base.operands):
        return base.op == "constant"
    is_difference = any(operand.op == "negate" for operand in base.operands)  # (1 - y)^T log(1 - p)
    is_lower_case = all(bare(part.detail).islower() for part in base.walk() if part.op == "name")
    return is_lower_case and not (is_difference and scope.symbols.census.is_transposing(power))


def _is_number(name: str, scope: Scope) -> bool:
    symbols = scope.symbols
    is_known = name in symbols.sizes or name in scope.letters or symbols.is_users(name)
    return is_known or symbols.census.stands_alone(name)
