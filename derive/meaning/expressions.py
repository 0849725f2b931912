"""The term for each kind of syntax. Other modules come back here through `Scope.term`."""

from dataclasses import replace
from decimal import Decimal

from sympy import Rational, S

from derive.meaning import habits
from derive.meaning.binders import reduction, stack
from derive.meaning.bound_terms import STACKS, BoundTerm, Scope, apply, constant
from derive.meaning.brackets import group, matrix
from derive.meaning.calls import item, known_call
from derive.meaning.choices import refuse
from derive.meaning.comparisons import cases, condition
from derive.meaning.factors import lone_derivative, product
from derive.meaning.kinds import has_habit
from derive.meaning.mentions import mentioned, raised, scripted
from derive.meaning.reach import with_sums_extended, without_last_factors
from derive.meaning.shorthands import is_function
from derive.meaning.signs import with_operators
from derive.meaning.spelling import (
    is_operator,
    is_transpose,
    letter,
    letters_in,
    stem,
    sub_of,
    sup_of,
    unbracketed,
    written,
)
from derive.meaning.symbols import size_name
from derive.syntax import tree
from derive.syntax.tree import Node
from derive.syntax.vocabulary import GREEK

_UNSUPPORTED = {
    tree.Relation: "expected an expression, but this is a relation",
    tree.Sequence: "expected one expression, but this is a list; only a function takes several arguments",
    tree.Prime: "a derivative inside a formula is not supported",
}


def term(node: Node, scope: Scope) -> BoundTerm:
    """The term for any piece of syntax."""
    if scope.arguments and node in scope.arguments:
        return scope.arguments[node]
    if scope.arguments and isinstance(node, tree.Script) and node.sub and node.sup:
        entry = tree.Script(node.base, node.sub, None)
        if entry in scope.arguments:  # x_i^2, in f(x_i)
            return raised(scope.arguments[entry], node.sup, scope)
    if isinstance(node, tree.Fraction | tree.Restricted | tree.Prime | tree.Script) and (
        slope := lone_derivative(node, scope)
    ):
        return slope
    match node:
        case tree.Number(text):
            if len(text) > 40 or abs(Decimal(text).adjusted()) > 300:
                raise refuse("this number is too long, or outside the range of a float", node)
            return constant(Rational(*Decimal(text).as_integer_ratio()), node)
        case tree.Negate(tree.Add((first, *rest))) if _is_unbracketed(node, scope):
            return scope.term(tree.Add((tree.Negate(first, start=node.start), *rest), start=node.start))
        case tree.Negate(operand):
            return apply("negate", node, scope.term(operand))
        case tree.Add():
            longer = with_sums_extended(node, scope)
            return _sum(node, scope) if longer is node else scope.term(longer)
        case tree.Juxtaposition(items):
            return product(items, scope)
        case tree.Multiply():
            return with_operators(node, scope)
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
            return group(node, None, scope)
        case tree.BigOperator(kind) if kind in STACKS:
            return stack(node, scope)
        case tree.BigOperator():
            shorter = node if node.kind == "sum" else without_last_factors(node, scope)
            return reduction(node, scope) if shorter is node else scope.term(shorter)
        case tree.Cases(rows):
            return cases(rows, node, scope)
        case tree.Matrix(rows):
            return matrix(rows, node, scope)
        case tree.NamedCall():
            return _call(node, scope)
    return _named(node, scope)


def _is_unbracketed(node: Node, scope: Scope) -> bool:
    r"""In notes, `-\underbrace{a - b}` may be meant as it shows on the page, with no brackets."""
    ways = {"all": "", "first": ""}
    return scope.choices.lenient and scope.choices.pick(("braces", node), node, ways) == "first"


def _sum(node: tree.Add, scope: Scope) -> BoundTerm:
    """In a program's `w*x + b`, w and b are the slope and the intercept of a line."""
    operands = [scope.term(part) for part in node.terms]
    if any(has_habit(operand, habits.BIASES) for operand in operands):
        operands = [replace(o, op="scaled") if _is_slope_times_x(o) else o for o in operands]
    return apply("add", node, *operands)


def _is_slope_times_x(term: BoundTerm) -> bool:
    return term.op == "star" and has_habit(term.operands[0], habits.SLOPES) and term.operands[1].op == "name"


def _named(node: Node, scope: Scope) -> BoundTerm:
    """A name or a bracket with its scripts: `W_{ij}^2`, `(a + b)^T`."""
    base = node.base if isinstance(node, tree.Script) else node
    sub, sup = sub_of(node), sup_of(node)
    _refuse_words(base, scope)
    if special := _special_symbol(node, base, scope):
        return special
    is_transposing_prime = isinstance(node, tree.Prime) and scope.symbols.has_primed_transposes
    if not is_transposing_prime and (mention := scope.symbols.mention(node, scope.letters)):
        return mentioned(mention, node, scope)
    is_order = isinstance(sub, tree.Number) or sub in (tree.Symbol("infty"), tree.Symbol("F"))
    match node:
        case tree.Script(tree.Group(bracket) as bars) if bracket == "||" or (bracket == "|" and is_order):
            value = group(replace(bars, bracket="||"), sub, scope)
            return raised(value, sup, scope) if sup else value
        case tree.Script(tree.Group("<") as pair, tree.Symbol("F" | "Fro") | tree.Number("2")):
            value = group(pair, None, scope)
            return raised(value, sup, scope) if sup else value
        case tree.Script(tree.Group("<"), tree.Node()):
            scope.choices.doubt("this subscript may name another inner product; write it out", node)
        case tree.Script(tree.Juxtaposition(items)) if all(map(written, items)):
            ways = {"all": "`(a b)^2`", "last": "`a b^2`, since braces do not show on the page"}
            if scope.choices.pick(("braces", node), node, ways) == "last":
                return product([*items[:-1], replace(node, base=items[-1])], scope)
        case tree.Prime(inner) if is_transposing_prime:
            return apply("transpose", node, scope.term(inner))
    if isinstance(node, tree.Script):
        return scripted(scope.term(base), replace(node, base=Node()), scope)
    raise refuse(_UNSUPPORTED.get(type(node), "this is not supported in a formula"), node)


def _special_symbol(node: Node, base: Node, scope: Scope) -> BoundTerm | None:
    r"""What is written like a name, but is none: `\mathbf{1}`, `I_n`, `e^x`, `1_{x > 0}`."""
    sub, sup = sub_of(node), sup_of(node)
    if base == tree.Number("1") and sup and scope.symbols.census.is_transposing(sup):
        return apply("transpose", sup, apply("ones", node))
    if (
        isinstance(base, tree.Symbol)
        and is_operator(base)
        and not scope.symbols.is_users(rf"\text{{{base.name}}}")
    ):
        return product([node], scope)
    if isinstance(base, tree.Symbol | tree.Number) and sub and isinstance(unbracketed(sub), tree.Relation):
        return condition(sub, scope)
    if not isinstance(base, tree.Symbol):
        return None
    if base.name == "1" or _is_identity(base, sub, scope):
        length = [scope.term(sub)] if sub and size_name(sub) in scope.symbols.sizes else []
        if sub in (tree.Number("0"), tree.Number("1")) or (sub and letter(sub) in scope.letters):
            scope.choices.doubt("this may pick out some entries only; give it a name", node)
        value = apply("ones" if base.name == "1" else "identity", node, *length)
        return raised(value, sup, scope) if sup else value
    if base.name == "e" and base.font in ("", "text") and sup and not sub and not _is_users_e(sup, scope):
        exponent = sup.exponent if isinstance(sup, tree.Entrywise) else sup
        return apply("function", node, scope.term(exponent), detail="exp")
    if base.font == "blackboard":
        raise refuse(f"an operator or set such as `\\mathbb{{{base.name}}}` is not supported here", node)
    return None


def _is_identity(base: tree.Symbol, sub: Node | None, scope: Scope) -> bool:
    r"""`\mathbf{I}`, or an I with its size below it."""
    if base.name != "I" or scope.symbols.is_users("I") or letters_in(sub) & scope.letters.keys():
        return False
    is_sized = sub is not None and (size_name(sub) in scope.symbols.sizes or isinstance(sub, tree.Multiply))
    return is_sized or base.font in ("bold", "blackboard")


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


def _call(node: tree.NamedCall, scope: Scope) -> BoundTerm:
    """A program's call or subscript: `np.sum(x, axis=0)`, `x[1:]`."""
    if node.function == tree.ITEM:
        return item(node, scope)
    if node.function == tree.PI:
        return constant(S.Pi, node)
    head = tree.Symbol(node.function, "" if node.function in GREEK.split() else "text", start=node.start)
    name = node.function.lower().replace("_", "")
    if is_function(name) and stem(head) not in scope.symbols.defined:
        values = [
            condition(a, scope) if isinstance(a, tree.Relation) else scope.term(a) for a in node.arguments
        ]
        return known_call(name, values, node, scope, options=dict(node.keywords))
    if node.keywords or not node.arguments:
        raise refuse(f"the function {node.function} is not supported", node)
    body = node.arguments[0] if len(node.arguments) == 1 else tree.Sequence(node.arguments)
    return product([head, tree.Group("(", body, start=node.start)], scope)
