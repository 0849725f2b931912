"""Other ways to write an index or a number, turned into the one that the reader knows."""

import re
from dataclasses import replace
from itertools import pairwise

from derive.errors import FormulaError
from derive.meaning import habits
from derive.meaning.comparisons import is_condition
from derive.meaning.ellipses import DOTS
from derive.meaning.spelling import (
    base_of,
    call_brackets,
    factors_of,
    is_transpose,
    items,
    letter,
    letters_in,
    name_of,
    side_by_side,
    terms_of,
    written,
)
from derive.syntax import tree
from derive.syntax.tree import Node
from derive.syntax.vocabulary import WILDCARD

_LAYERS = ("l", "L", r"\ell")
_FIRST_LAYERS = tuple(tree.Group("(", tree.Number(text)) for text in "12")
_GAMMA = tree.Symbol("Gamma")
_CLASSES = frozenset("ijkcoy")
_SMALL_T, _DELTA, _WILDCARD = map(tree.Symbol, ("t", "delta", WILDCARD))
_SETS_AND_OPERATORS = frozenset("1BCDEFHIKNPQRSTVZ")

Marks = dict[tuple[str, str], str]  # a name and the letter above it: the bracket that it goes without


class Notation:
    """What the document as a whole shows of how it writes."""

    def __init__(self, nodes: list[Node]) -> None:
        scripts = [part for root in nodes for part in tree.walk(root) if isinstance(part, tree.Script)]
        self._marks, self._labels = _counting_marks(scripts), _label_runs(scripts)
        pairs = (pair for root in nodes for part in tree.walk(root) for pair in pairwise(factors_of(part)))
        self._has_gamma = any(head == _GAMMA and call_brackets(after) for head, after in pairs)
        self._has_own_delta = any(base_of(root) == _DELTA for root in nodes)
        primed = (part.base for root in nodes for part in tree.walk(root) if isinstance(part, tree.Prime))
        layered = {script.base for script in scripts if script.sup in _FIRST_LAYERS}
        self._differentiated = {own.base for own in primed if isinstance(own, tree.Prime)} - layered
        raised = [script for script in scripts if script.sup == _SMALL_T]
        count = sum(tree.walk(root).count(_SMALL_T) for root in nodes)
        on_capitals = any(name_of(script.base).isupper() for script in raised)
        self._transposes_with_t = on_capitals and len(raised) > 0.9 * count

    def plain(self, root: Node) -> Node:
        bounds = (binder.lower for binder in tree.binders_in(root) if binder.lower)
        upright = any(
            getattr(part, "font", "") == "text" for bound in bounds for part in tree.walk(bound)[:2]
        )

        def changed(node: Node) -> Node:
            node = tree.with_children(node, changed)
            match node:
                case tree.Symbol(name, "text") if upright and len(name) == 1:  # \sum_{\mathrm{i} = 1}
                    return replace(node, font="")
                case tree.Symbol(name, "blackboard") if name not in _SETS_AND_OPERATORS:
                    return replace(node, font="bold")
                case tree.BigOperator(lower=tree.Relation() as test):
                    return replace(node, lower=_with_its_index(test, node.body))
                case tree.Script(sub=below) if _WILDCARD in items(below) and len(items(below)) == 2:
                    return _as_row_or_column(node)
                case tree.Juxtaposition((tree.Number(text) as number, last)) if last == DOTS and "." in text:
                    return number
                case tree.Juxtaposition():
                    return _with_square_indices(_with_function_names(node, self._has_gamma))
                case tree.Script(tree.Symbol("I") as base, tree.Node() as size, None) if _is_a_size(
                    size, root
                ):
                    return replace(base, font="bold")
                case tree.Script(base, None, tree.Group("(", tree.Number("3" | "4" as order))) if (
                    base in self._differentiated  # f⁽⁴⁾, in notes that have f″
                ):
                    for _ in range(int(order)):
                        base = tree.Prime(base, start=node.start, end=node.end)
                    return base
                case tree.Script(tree.Group("{", inside), tree.Relation(_, ("=",)), tree.Node()) if (
                    entry := written(inside)  # the data `\{x_n\}_{n=1}^N`
                ) and entry.below:
                    return base_of(inside)
                case tree.Accent("vec", tree.Symbol("nabla") as nabla):
                    return nabla
                case tree.Symbol("grad", "operator"):
                    return replace(node, name="nabla")
                case tree.Script(tree.Number("0") as zero, tree.Node(), None):
                    return zero
                case tree.Script():
                    return self._with_plain_scripts(node)
            return node

        return changed(root)

    def _with_plain_scripts(self, node: tree.Script) -> Node:
        if node.sub in self._labels or _is_a_word(node.sub):
            assert node.sub is not None
            word = "".join(map(name_of, tree.walk(node.sub)))
            node = replace(node, sub=tree.Symbol(word, "text", start=node.start))
        is_kronecker = node.base == _DELTA and not self._has_own_delta
        if is_kronecker and node.sub and node.sup and letter(node.sub) and letter(node.sup) in _CLASSES:
            return replace(node, sub=side_by_side([node.sup, node.sub]), sup=None)
        if node.sup == _SMALL_T and self._transposes_with_t:
            return replace(node, sup=tree.Symbol("top", start=node.sup.start))
        name = written(node) if self._marks and node.sup else None
        bracket = name and node.sup and self._marks.get((name.stem, letter(terms_of(node.sup)[0]) or ""))
        return (
            replace(node, sup=tree.Group(bracket, node.sup, start=node.start))
            if bracket and node.sup
            else node
        )


def _with_its_index(test: tree.Relation, body: Node) -> Node:
    """`j: y_j ≥ y_i` for `y_j ≥ y_i` below a sum."""
    scripts = (part.sub for part in tree.walk(test) if isinstance(part, tree.Script))
    indices = [own for script in scripts for own in items(script) if letter(own) in habits.INDICES]
    is_named = any(letter(side) in habits.INDICES for side in test.members)
    is_a_start = test.operators[0] == "=" and written(test.members[0])
    if is_named or is_a_start or not (indices and is_condition(test)):
        return test
    index = next((own for own in indices if letter(own) in letters_in(body)), indices[0])
    return replace(test, members=(index, *test.members), operators=(":", *test.operators))


def _as_row_or_column(node: tree.Script) -> Node:
    """`X_{i,:}` and `X_{:,j}`."""
    first, second = items(node.sub)
    if second == _WILDCARD:
        return replace(node, sub=first)
    transposed = tree.Script(node.base, None, tree.Symbol("top"), start=node.start)
    return replace(node, base=tree.Group("(", transposed, start=node.start), sub=second)


def _label_runs(scripts: list[tree.Script]) -> set[Node]:
    """The `bt` of `p_{bt,i}`, which is then one label in `y_{bt}` too."""
    firsts = (s.sub.items[0] for s in scripts if isinstance(s.sub, tree.Sequence) and letter(s.sub.items[-1]))
    runs = (run for run in firsts if isinstance(run, tree.Juxtaposition) and all(map(letter, run.items)))
    return {run for run in runs if not set(map(letter, run.items)) <= habits.INDICES}


def _is_a_size(below: Node, root: Node) -> bool:
    """The n of `I_n`, among matrices that have no such index."""
    scripts = [part for part in tree.walk(root) if isinstance(part, tree.Script)]
    has_matrices = any(is_transpose(script.sup) or isinstance(script.sup, tree.Negate) for script in scripts)
    capitals = {name_of(part) for part in tree.walk(root) if name_of(part).isupper()}
    is_index = any(below in items(script.sub) for script in scripts if name_of(script.base) != "I")
    has_no_index = not any(
        letter(own) in habits.INDICES - {"n", "m"} for s in scripts for own in items(s.sub)
    )
    is_among_matrices = has_matrices or (len(capitals) > 2 and has_no_index)
    return is_among_matrices and not is_index and letter(base_of(below)) in ("n", "m")


def _is_a_word(node: Node | None) -> bool:
    """`scaled` or `neg-sample`, but not the indices `ijkl`."""
    words = [items(getattr(term, "operand", term)) for term in terms_of(node)] if node else []
    texts = ["".join(name_of(piece) if len(name_of(piece)) == 1 else "?" for piece in word) for word in words]
    is_long = sum(map(len, texts)) > 4 and not isinstance(node, tree.Sequence)
    return is_long and all(text.isalpha() and len(text) > 2 and re.search("[aeou]", text) for text in texts)


def _with_function_names(node: tree.Juxtaposition, has_gamma: bool) -> tree.Juxtaposition:
    """Beside Γ, `ψ(x)` and `ψ^{(1)}(x)` are the derivatives of its logarithm. `cos(a, b)` is no cosine."""
    found = list(node.items)
    for place, (head, after) in enumerate(pairwise(node.items)):
        match head, after:
            case tree.Symbol("psi", ""), _ if has_gamma and call_brackets(after):
                found[place] = tree.Symbol("digamma", "operator", start=head.start)
            case tree.Script(tree.Symbol("psi", ""), None, tree.Group("(", order)), tree.Group(
                "(", argument
            ) if has_gamma:
                found[place] = tree.Symbol("polygamma", "operator", start=head.start)
                found[place + 1] = replace(after, body=tree.Sequence((order, argument)))
            case tree.Symbol("cos", "operator"), tree.Group("(", tree.Sequence()):
                found[place] = tree.Symbol("similarity", "text", start=head.start)
    return replace(node, items=tuple(found))


def _with_square_indices(node: tree.Juxtaposition) -> Node:
    """`x[k + 1]` is `x_{k+1}`."""
    found: list[Node] = []
    for item in node.items:
        name = written(found[-1]) if found else None
        is_entry = (
            name and not name.above and name.stem.lstrip("\\").islower() and found[-1].end == item.start
        )
        brackets, power = (
            (item.base, item.sup) if isinstance(item, tree.Script) and not item.sub else (item, None)
        )
        if (
            is_entry
            and isinstance(brackets, tree.Group)
            and brackets.bracket == "["
            and _is_a_place(brackets.body)
        ):
            found[-1] = tree.Script(found[-1], brackets.body, power, start=found[-1].start, end=item.end)
        else:
            found.append(item)
    return side_by_side(found) if len(found) < len(node.items) else node


def _is_a_place(node: Node) -> bool:
    def is_count(piece: Node) -> bool:
        first, *rest = terms_of(piece)
        numbers = all(isinstance(getattr(term, "operand", term), tree.Number) for term in rest)
        return numbers and letter(first) in habits.INDICES

    return not isinstance(node, tree.Juxtaposition) and all(map(is_count, items(node)))


def _counting_marks(scripts: list[tree.Script]) -> Marks:
    """The names and letters for which `a^l` or `w^{k-1}` counts layers or steps, and is no power."""
    square = {letter(s.sup.body) for s in scripts if isinstance(s.sup, tree.Group) and s.sup.bracket == "["}
    found = {}
    for node in (script for script in scripts if script.sup):
        first, *rest = terms_of(node.sup or node)
        try:
            name, mark = written(node), letter(first)
        except FormulaError:
            continue
        if not (name and mark and name.stem != "e") or not all(
            isinstance(p, tree.Number | tree.Negate) for p in rest
        ):
            continue
        is_vector = name.is_bold and not name.stem.isupper()
        if mark in _LAYERS or (
            mark in habits.INDICES - {"t", "n", "m"} and (is_vector or (name.is_bold and rest))
        ):
            found[name.stem, mark] = "[" if mark in square else "("
    return found
