"""Syntax to terms: every name bound, and every call, reach and script settled."""

import re
from dataclasses import dataclass, replace
from decimal import Decimal

from sympy import Rational, S

from derive.errors import FormulaError
from derive.meaning import calls, habits, products
from derive.meaning.choices import Choices, refuse, refusing_depth
from derive.meaning.counts import with_bounds_written
from derive.meaning.functions import is_function
from derive.meaning.kinds import has_habit
from derive.meaning.mentions import mentioned, place, raised, scripted
from derive.meaning.primes import with_primes_as_transposes
from derive.meaning.ranges import condition, is_condition, reduction, stack
from derive.meaning.reach import with_sums_extended, without_last_factors
from derive.meaning.spelling import arguments, bare, is_transpose, letter, letters_in, stem, terms_of, written
from derive.meaning.statements import Statements
from derive.meaning.symbols import Defined, Symbols, size_name
from derive.meaning.terms import EVERY, STACKS, Bound, Collected, Letter, Scope, Term, apply, constant
from derive.meaning.unknowns import define_unknowns
from derive.meaning.words import Words, whole_word
from derive.syntax import tree
from derive.syntax.tree import Node
from derive.syntax.vocabulary import GREEK

_IDENTITY = re.compile(r"I(_\{[nmdpkNMDK]\})?")
_UNSUPPORTED = {
    tree.Relation: "expected an expression, but this is a relation",
    tree.Sequence: "expected one expression, but this is a list; only a function takes several arguments",
    tree.Prime: "a derivative inside a formula is not supported",
}


@dataclass
class Binding:
    symbols: Symbols
    found: Collected
    definitions: dict[str, Bound]
    equations: list[tuple[tuple[Letter, ...], Term]]  # each with its free letters
    lengths: dict[str, list[Term]]  # of the declared axes of each name
    is_program: bool

    def is_identity(self, name: str) -> bool:
        """Whether a matrix of this name, I or I_n, is the identity, and not, say, an image."""
        if not _IDENTITY.fullmatch(name) or self.symbols.is_users(name):
            return False
        return all(_IDENTITY.fullmatch(other) for other in self.found.first_use if bare(other) == "I")


@refusing_depth()
def bind(statements: Statements, choices: Choices) -> Binding:
    lefts = [definition.left for definition in statements.definitions]
    named = {
        *statements.wanted,
        *filter(None, map(whole_word, [*lefts, *(d.name for d in statements.declarations)])),
    }
    named |= {
        part.name
        for definition in statements.definitions
        for part in list(tree.walk(definition.head))[:3]
        if isinstance(part, tree.Symbol)
    }
    words = Words(statements.roots(), named, is_function, choices)
    statements = with_bounds_written(statements.map(words.joined))
    if not choices.lenient:
        statements = with_primes_as_transposes(statements, choices)
    symbols = Symbols(statements, choices)
    scope = Scope(symbols, Collected(), term)
    equations = []
    for sides, names in zip(statements.equations, symbols.letters[len(lefts) :], strict=True):
        letters = {name: Letter(name, EVERY, is_tied=True) for name in sorted(names)}
        equation = apply("equation", sides[0], *map(scope.with_letters(letters).term, sides))
        equations.append((tuple(equation.free_letters()), equation))
    choices.offers_loose = False
    definitions = {
        name: _definition(defined, scope)
        for name, defined in symbols.defined.items()
        if defined.statement.parameters is None
    }
    _bind_functions(definitions, scope, not equations)
    if not definitions and not equations:
        raise FormulaError("there is no definition to differentiate: each function here is only called")
    choices.offers_loose = True
    ordered = scope.found.extra | {name: definitions[name] for name in symbols.defined if name in definitions}
    scope.found.unknown = define_unknowns(ordered, [equation for _, equation in equations])
    lengths = {name: list(map(scope.term, declared.axes)) for name, declared in symbols.declared.items()}
    return Binding(symbols, scope.found, ordered, equations, lengths, statements.is_program)


def _bind_functions(definitions: dict[str, Bound], scope: Scope, all_count: bool) -> None:
    """`f(x) = ...` is a definition too, unless it is only ever written out at other arguments."""
    symbols = scope.symbols
    waiting = [name for name in symbols.defined if name not in definitions]
    while wanted := [name for name in waiting if name in scope.found.first_use] or [
        name
        for name in waiting
        if all_count and (symbols.evidence.is_wanted(name) or not _is_called(name, symbols))
    ]:
        waiting.remove(wanted[0])
        definitions[wanted[0]] = _definition(symbols.defined[wanted[0]], scope)


def _is_called(name: str, symbols: Symbols) -> bool:
    return any(
        use.brackets and name.startswith(use.name.stem) and name[len(use.name.stem) :][:1] in "_^"
        for use in symbols.census.uses
    )


def _definition(defined: Defined, scope: Scope) -> Bound:
    mention, left = defined.mention, defined.statement.left
    letters: dict[str, Letter] = {}
    shifted: dict[str | Node, Term] = {}
    for index in mention.indices:
        first, *rest = terms_of(index)
        name = letter(first)
        if name is None or name in letters or name not in defined.letters or letters_in(index) != {name}:
            raise refuse("the indices of a left side must be different letters", index)
        letters[name] = Letter(name, index)
        if rest:  # h_{t+1} = f(h_t) is h_t = f(h_{t-1})
            back = apply("negate", index, apply("add", index, *map(scope.term, rest)))
            shifted[name] = apply("add", index, Term("letter", (), index, letters[name]), back)
    inner = replace(
        scope,
        letters=letters,
        arguments=shifted,
        calling=(mention.name,) * bool(defined.statement.parameters),
    )
    body = inner.term(defined.statement.body)
    for exception in defined.exceptions:
        body = _with_exception(body, exception, tuple(letters.values()), scope)
    scope.found.first_use[mention.name] = left
    scope.found.bold.update([mention.name] * mention.is_bold)
    if mention.brackets:
        scope.found.above[mention.name] = mention.brackets[0]
    return Bound(mention.name, tuple(letters.values()), body, left)


def _with_exception(general: Term, exception: Defined, letters: tuple[Letter, ...], scope: Scope) -> Term:
    """α_1 = ... beside α_t = ... is one definition with two cases."""
    left = exception.statement.left
    if len(exception.mention.indices) != len(letters):
        raise refuse(f"{exception.mention.name} is defined with another number of indices elsewhere", left)
    own, tests = {}, []
    for index, general_letter in zip(exception.mention.indices, letters, strict=True):
        if letter(index) in exception.letters:
            own[str(letter(index))] = general_letter
        else:
            at = place(index, scope, exception.mention.name)
            tests.append(apply("compare", left, Term("letter", (), left, general_letter), at, detail="="))
    return apply(
        "cases",
        left,
        apply("all", left, *tests),
        scope.with_letters(own).term(exception.statement.body),
        general,
    )


def term(node: Node, scope: Scope) -> Term:
    if scope.arguments and node in scope.arguments:
        return scope.arguments[node]
    if isinstance(node, tree.Fraction | tree.Restricted | tree.Prime | tree.Script) and (
        slope := products.lone_derivative(node, scope)
    ):
        return slope
    match node:
        case tree.Number(text):
            if len(text) > 40 or abs(Decimal(text).adjusted()) > 300:
                raise refuse("this number is too long, or outside the range of a float", node)
            return constant(Rational(*Decimal(text).as_integer_ratio()), node)
        case tree.Negate(operand):
            return apply("negate", node, scope.term(operand))
        case tree.Add():
            longer = with_sums_extended(node, scope)
            return _sum(node, scope) if longer is node else scope.term(longer)
        case tree.Juxtaposition(items):
            return products.product(items, scope)
        case tree.Multiply():
            return products.with_operators(node, scope)
        case tree.Fraction(above, below):
            return apply("divide", below, scope.term(above), scope.term(below))
        case tree.Root(body, degree):
            exponent = (
                apply("divide", node, constant(1, node), scope.term(degree))
                if degree
                else constant(S.Half, node)
            )
            return apply("power", node, scope.term(body), exponent, detail="entrywise")
        case tree.Group():
            return _group(node, None, scope)
        case tree.BigOperator(kind) if kind in STACKS:
            return stack(node, scope)
        case tree.BigOperator():
            shorter = node if node.kind == "sum" else without_last_factors(node, scope)
            return reduction(node, scope) if shorter is node else scope.term(shorter)
        case tree.Cases(rows):
            return _cases(rows, node, scope)
        case tree.Matrix(rows):
            return _matrix(rows, node, scope)
        case tree.Call():
            return _call(node, scope)
    return _named(node, scope)


def _sum(node: tree.Add, scope: Scope) -> Term:
    """In a program's `w*x + b`, w and b are the slope and the intercept of a line."""
    operands = [scope.term(part) for part in node.terms]
    if any(has_habit(operand, habits.BIASES) for operand in operands):
        operands = [replace(o, op="scaled") if _is_slope_times_x(o) else o for o in operands]
    return apply("add", node, *operands)


def _is_slope_times_x(term: Term) -> bool:
    return term.op == "star" and has_habit(term.operands[0], habits.SLOPES) and term.operands[1].op == "name"


def _named(node: Node, scope: Scope) -> Term:
    base, sub, sup = (node.base, node.sub, node.sup) if isinstance(node, tree.Script) else (node, None, None)
    _refuse_words(base, scope)
    if base == tree.Number("1") and sup and scope.symbols.census.is_transposing(sup):
        return apply("transpose", sup, apply("ones", node))
    if isinstance(base, tree.Symbol):
        if base.font == "operator" and not scope.symbols.is_users(rf"\text{{{base.name}}}"):
            return products.product([node], scope)
        is_marked = base.font in ("bold", "blackboard")
        if isinstance(sub.body if isinstance(sub, tree.Group) else sub, tree.Relation):
            return condition(sub or node, scope)
        is_sized = sub is not None and (
            size_name(sub) in scope.symbols.sizes or isinstance(sub, tree.Multiply)
        )
        if base.name == "1" or (
            base.name == "I"
            and (is_marked or is_sized)
            and not scope.symbols.is_users("I")
            and not letters_in(sub) & scope.letters.keys()
        ):
            length = [scope.term(sub)] if sub and size_name(sub) in scope.symbols.sizes else []
            value = apply("ones" if base.name == "1" else "identity", node, *length)
            return raised(value, sup, scope) if sup else value
        if base.name == "e" and base.font in ("", "text") and sup and not sub and not _is_users_e(sup, scope):
            return apply(
                "function",
                node,
                scope.term(sup.exponent if isinstance(sup, tree.Entrywise) else sup),
                detail="exp",
            )
        if base.font == "blackboard":
            raise refuse(f"an operator or set such as `\\mathbb{{{base.name}}}` is not supported here", node)
    if isinstance(base, tree.Number) and isinstance(
        sub.body if isinstance(sub, tree.Group) else sub, tree.Relation
    ):
        return condition(sub or node, scope)
    if not (isinstance(node, tree.Prime) and scope.symbols.has_primed_transposes) and (
        mention := scope.symbols.mention(node, scope.letters)
    ):
        return mentioned(mention, node, scope)
    is_order = isinstance(sub, tree.Number) or sub in (tree.Symbol("infty"), tree.Symbol("F"))
    if isinstance(base, tree.Group) and (base.bracket == "||" or (base.bracket == "|" and is_order)):
        value = _group(replace(base, bracket="||"), sub, scope)
        return raised(value, sup, scope) if sup else value
    if (
        isinstance(node, tree.Script)
        and isinstance(base, tree.Juxtaposition)
        and all(map(written, base.items))
    ):
        ways = {"all": "`(a b)^2`", "last": "`a b^2`, since braces do not show on the page"}
        if scope.choices.pick(("braces", node), node, ways) == "last":
            return products.product([*base.items[:-1], replace(node, base=base.items[-1])], scope)
    if isinstance(node, tree.Prime) and scope.symbols.has_primed_transposes:
        return apply("transpose", node, scope.term(node.base))
    if isinstance(node, tree.Script):
        return scripted(scope.term(base), replace(node, base=Node()), scope)
    raise refuse(_UNSUPPORTED.get(type(node), "this is not supported in a formula"), node)


def _refuse_words(node: Node, scope: Scope) -> None:
    r"""`\text{ for all }` is no factor, and a program's `None` is no input."""
    match node:
        case tree.Symbol(words, "text") | tree.Text(words):
            if words.partition(" ")[0] in habits.NEVER_NAMES and not scope.symbols.is_users(
                rf"\text{{{words}}}"
            ):
                raise refuse(f"`{words}` is not supported inside a formula", node)


def _is_users_e(exponent: Node, scope: Scope) -> bool:
    """Beside an error vector e_i, `e^T` and `e^2` are its own, but `e^{z}` is the exponential."""
    symbols = scope.symbols
    exponent = exponent.exponent if isinstance(exponent, tree.Entrywise) else exponent
    is_layer = isinstance(exponent, tree.Group) and exponent.bracket in ("(", "[") and letter(exponent.body)
    is_own = is_transpose(exponent) or exponent == tree.Number("2") or bool(is_layer)
    is_users = symbols.is_users("e") or "e" in scope.arguments
    return symbols.census.is_transposing(exponent) or (
        is_users and (is_own or "e" not in symbols.evidence.counts)
    )


def _group(node: tree.Group, order: Node | None, scope: Scope) -> Term:
    if node.bracket == "<":
        sides = arguments(node)
        if len(sides) != 2:
            raise refuse("an inner product takes two arguments", node)
        return apply("inner", node, *map(scope.term, sides))
    if (isinstance(node.body, tree.Relation) or is_condition(node.body)) and node.bracket in ("[", "("):
        return condition(node.body, scope)
    if isinstance(node.body, tree.Sequence) and node.bracket in ("[", "("):
        return _list(node.body.items, node, scope)
    if node.bracket == "|" and size_name(node) in scope.symbols.sizes:
        return scope.term(node.body)
    is_determinant = node.bracket == "|" and isinstance(node.body, tree.Add)
    value = scope.term(calls.with_identity(node.body, scope) if is_determinant else node.body)
    if node.bracket == "||":
        return calls.norm(value, order, node, scope)
    return apply("bars", node, value) if node.bracket == "|" else value


def _list(items: tuple[Node, ...], node: Node, scope: Scope) -> Term:
    rows = [
        item.body.items
        for item in items
        if isinstance(item, tree.Group) and isinstance(item.body, tree.Sequence)
    ]
    return (
        _matrix(tuple(rows), node, scope)
        if len(rows) == len(items)
        else apply("list", node, *map(scope.term, items))
    )


def _matrix(rows: tuple[tuple[Node, ...], ...], node: Node, scope: Scope) -> Term:
    if len({len(row) for row in rows}) > 1:
        raise refuse("the rows of this matrix differ in length", node)
    for cell in (cell for row in rows for cell in row):
        if (name := written(cell)) and not name.below and (name.is_bold or name.stem.isupper()):
            scope.choices.doubt("a matrix of blocks is not supported", cell)
    return apply(
        "matrix", node, *(scope.term(cell) for row in rows for cell in row), detail=(len(rows), len(rows[0]))
    )


def _cases(rows: tuple[tuple[Node, Node | None], ...], node: Node, scope: Scope) -> Term:
    """The last case takes all that the others leave. Where it leaves some too, the formula says nothing."""
    *earlier, (last, last_test) = rows
    if not earlier:
        raise refuse("one case alone does not say what the value is elsewhere", node)
    value = scope.term(last)
    if last_test is not None and not scope.choices.lenient and not _takes_the_rest(rows, scope):
        raise refuse(
            r"these cases do not say what the value is elsewhere; end with `\text{otherwise}`", last_test
        )
    if last_test is not None and scope.choices.lenient:  # a test must not look there
        value = apply("cases", node, condition(last_test, scope), value, constant(S.Infinity, node))
    for branch, test in reversed(earlier):
        if test is None:
            raise refuse("`otherwise` is the last case", branch)
        value = apply("cases", node, condition(test, scope), scope.term(branch), value)
    return value


def _takes_the_rest(rows: tuple[tuple[Node, Node | None], ...], scope: Scope) -> bool:
    """Whether the last condition compares only what others did, or names one more value of a label."""
    *earlier, last = (_compared_in(test) for _, test in rows)
    seen: set[Node] = set().union(*earlier)
    test = rows[-1][1]
    is_discrete = any(letter(side) in scope.letters for side in last) or (
        isinstance(test, tree.Relation) and test.operators == ("=",)
    )
    return not last.isdisjoint(seen) if is_discrete else last <= seen


def _compared_in(test: Node | None) -> set[Node]:
    """The sides of each comparison, without their signs and bars."""
    match test:
        case tree.Relation(parts) | tree.Sequence(parts) | tree.Either(parts):
            return set().union(*map(_compared_in, parts))
        case tree.Negate(tree.Number()):
            return {test}
        case tree.Negate(inner) | tree.Group(_, inner):
            return _compared_in(inner)
    return {test} if test else set()


def _call(node: tree.Call, scope: Scope) -> Term:
    if node.function == tree.ITEM:
        return calls.item(node, scope)
    if node.function == tree.PI:
        return constant(S.Pi, node)
    head = tree.Symbol(node.function, "" if node.function in GREEK.split() else "text", start=node.start)
    name = node.function.lower().replace("_", "")
    if is_function(name) and stem(head) not in scope.symbols.defined:
        values = [
            condition(a, scope) if isinstance(a, tree.Relation) else scope.term(a) for a in node.arguments
        ]
        return calls.known_call(name, values, node, scope, options=dict(node.keywords))
    if node.keywords or not node.arguments:
        raise refuse(f"the function {node.function} is not supported", node)
    body = node.arguments[0] if len(node.arguments) == 1 else tree.Sequence(node.arguments)
    return products.product([head, tree.Group("(", body, start=node.start)], scope)
