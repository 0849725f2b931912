"""Whether what stands before an argument is a function, and which."""

import re

from derive.meaning import habits
from derive.meaning.bound_terms import Scope
from derive.meaning.choices import Key, refuse
from derive.meaning.scripts import Mention
from derive.meaning.shorthands import NOTATIONS, is_function
from derive.meaning.spelling import (
    arguments,
    bare,
    base_of,
    call_brackets,
    factors_of,
    is_numeral,
    is_operator,
    is_transpose,
    label,
    letter,
    letters_in,
    stem,
    sub_of,
    sup_of,
    written,
)
from derive.meaning.symbols import Defined
from derive.syntax import tree
from derive.syntax.tree import Node


def known_function(head: Node, brackets: tree.Group | None, has_more: bool, scope: Scope) -> str | None:
    r"""The known function that `head` is, if any: "log" for `\log`, "sigmoid" for the σ of `\sigma(x)`."""
    base, symbols = base_of(head), scope.symbols
    if not isinstance(base, tree.Symbol | tree.Text):
        return None
    name, font = (base.name, base.font) if isinstance(base, tree.Symbol) else (base.words, "text")
    word = re.sub(r"[\W_]", "", name.lower())
    if font == "operator":
        if not is_function(word) and not (brackets and scope.choices.lenient):
            raise refuse(
                rf"the function {name} is not supported; define it, or write `\cdot` for a product", base
            )
        return word if is_function(word) else None
    own = stem(base)
    if not has_more or (own and (symbols.is_users(own) or own in scope.arguments)):
        return None
    if font == "text" and len(name) > 1:
        is_applied = brackets or not symbols.census.stands_alone(str(own))
        is_never_a_name = len(word) < 3 or word in ("trace", "det")
        return word if is_function(word) and (is_applied or is_never_a_name) else None
    return _usual_function(str(own), head, brackets, scope) if brackets else None


def _usual_function(own: str, head: Node, brackets: tree.Group, scope: Scope) -> str | None:
    r"""The function that a letter usually stands for: `\sigma(x)`, `\Gamma(x)`, `D_{KL}(p \| q)`."""
    sub, power = sub_of(head), sup_of(head)
    notation = f"{own}_{re.sub(r'.text|[{}]', '', str(label(sub)))}" if sub else own
    name, count = NOTATIONS.get(notation, ("", 0))
    if len(arguments(brackets)) != count or is_transpose(power):
        return None
    if scope.symbols.census.is_value(own) or (name == "sigmoid" and _may_be_a_spread(power, brackets, scope)):
        ways = {
            "function": rf"`\operatorname{{{name}}}(...)` for the function",
            "product": r"`\cdot` for a product",
        }
        taken = scope.choices.pick(("call", own), head, ways)
    else:
        taken = scope.choices.pick(("call", own), head, "function", ["arbitrary"])
    return name if taken == "function" else None


def _may_be_a_spread(power: Node | None, brackets: tree.Group, scope: Scope) -> bool:
    r"""The σ of `\sigma^2(1 - \rho^2)` and of `\mu + \sigma(x - m)`."""
    symbols = scope.symbols
    has_mean = symbols.census.is_value(r"\mu") and r"\mu" not in (*symbols.defined, *letters_in(brackets))
    is_squared = power == tree.Number("2") and isinstance(brackets.body, tree.Add)
    return not scope.choices.lenient and (has_mean or is_squared)


def is_call(mention: Mention, head: Node, brackets: tree.Group, scope: Scope) -> bool:
    r"""Whether a name before a bracket is a function, as in `g(z)`, and no factor, as in `\lambda(1 - u)`."""
    name, symbols, inside = mention.name, scope.symbols, brackets.body
    if brackets.bracket == "[" and isinstance(inside, tree.Sequence) and bare(name) in habits.MATRICES:
        raise refuse("a concatenation is not supported; give each part its own matrix: `W h + U x`", brackets)
    is_list = len(arguments(brackets)) > 1 or isinstance(inside, tree.Relation)
    if is_list or inside in scope.arguments or is_operator(head):
        return True
    has_odd_power = any(not isinstance(power, tree.Number | tree.Negate) for power in mention.powers)
    is_constant_factor = name in (r"\pi", "e") and not is_simple(inside)
    if has_odd_power or is_constant_factor:
        return False
    ways = {
        "function": "its definition, if it is a function",
        "product": r"`\cdot` before the bracket, for a product",
    }
    key: Key = "call", name
    habit = bare(name)
    is_number = is_numeral(inside.operand if isinstance(inside, tree.Negate) else inside)
    if name in symbols.defined or _has_value(name, scope) or symbols.evidence.is_wanted(name):
        is_listed = is_simple(inside) and not is_number and scope.choices.lenient and brackets.bracket == "("
        return is_listed and scope.choices.pick((key[0], (name, inside)), head, ways) == "function"
    if brackets.bracket != "(" and habit not in habits.FUNCTIONS:
        if is_simple(inside) or habit in ("E", "Var"):
            raise refuse(f"{habit}[...] is not supported; an expectation is written as a sum", head)
        return False
    uses = symbols.census.by_stem.get(re.split(r"[_^]", name)[0], ())
    if any(
        use.brackets and is_simple(use.brackets.body) and not is_numeral(use.brackets.body) for use in uses
    ):
        return scope.choices.pick(key, head, "function", ["product"]) == "function"
    if mention.indices and isinstance(inside, tree.Add) and not mention.brackets:
        return scope.choices.pick(key, head, "product", ["function"]) == "function"
    if habit in habits.FUNCTIONS or (name.startswith(r"\text") and not isinstance(inside, tree.Add)):
        return scope.choices.pick(key, head, "function", ["product"]) == "function"
    if is_number or (
        habit in habits.SOMETIMES_FUNCTIONS and not isinstance(inside, tree.Add | tree.Fraction)
    ):
        return scope.choices.pick(key, head, ways) == "function"
    return scope.choices.pick(key, head, "product", ["function"]) == "function"


def is_simple(node: Node) -> bool:
    """A name or a call, which a product would not put in brackets."""
    head, *rest = factors_of(node)
    name = written(head)
    is_name = name is not None and not any(isinstance(mark, tree.Number | tree.Negate) for mark in name.above)
    return is_name and (
        not rest or (len(rest) == 1 and isinstance(rest[0], tree.Group) and is_simple(arguments(rest[0])[0]))
    )


def calls_own(mention: Mention, brackets: tree.Group, scope: Scope) -> bool:
    """After p(x) = ..., `p(1 - p)` is still a product."""
    inside = {
        stem(part)
        for part in tree.walk(brackets)
        if isinstance(part, tree.Symbol | tree.Accent) and letter(base_of(part))
    }
    called = {
        stem(a)
        for n in tree.walk(brackets)
        for a, b in zip(factors_of(n), factors_of(n)[1:], strict=False)
        if call_brackets(b)
    }
    return mention.name not in inside - called


def lists_its_variables(mention: Mention, brackets: tree.Group, scope: Scope) -> bool:
    r"""`G(u_1, \dots, u_n)` is just G, if it never has other arguments."""
    if tree.Symbol("dots") not in arguments(brackets) or is_function(bare(mention.name).lower()):
        return False
    if defined := scope.symbols.defined.get(mention.name):
        return defined.statement.parameters in (None, arguments(brackets))
    uses = scope.symbols.census.by_stem.get(re.split(r"[_^]", mention.name)[0], ())
    return scope.choices.lenient and all(use.brackets in (None, brackets) for use in uses)


def outgrows_its_definition(mention: Mention, defined: Defined, brackets: tree.Group, scope: Scope) -> bool:
    """After `softmax(x_i) = ...`, which tells only of x, `softmax(Z)` is the usual one."""
    if not mention.name.startswith(r"\text"):
        return False
    if mention.name not in scope.symbols.evidence.entry_functions:
        return len(mention.indices) < len(defined.mention.indices) and is_function(bare(mention.name).lower())
    own, given = written((defined.statement.parameters or [Node()])[0]), written(brackets.body)
    is_same_array = own and given and own.stem == given.stem
    return not is_same_array and is_function(bare(mention.name).lower())


def shows_what_it_needs(mention: Mention, head: Node, brackets: tree.Group, scope: Scope) -> bool:
    """Beside a plain y, `y(x)` is that y."""
    is_moved = any(argument in scope.arguments for argument in arguments(brackets))
    is_value = mention.name in scope.symbols.defined or (_has_value(mention.name, scope) and not is_moved)
    if is_value and not all(map(written, arguments(brackets))):
        scope.choices.doubt(f"{mention.name} is used both as a value and as a function", head)
    return is_value


def _has_value(name: str, scope: Scope) -> bool:
    """Whether the name stands somewhere with no bracket after it."""
    symbols = scope.symbols
    if name in symbols.declared or name in symbols.sizes or name in scope.letters or name in scope.arguments:
        return True
    for use in symbols.census.by_stem.get(re.split(r"[_^]", name)[0], ()):
        if not (use.brackets or use.in_script):
            bound = symbols.letters[use.statement] | symbols.census.summed[use.statement]
            if symbols.sorter.sort(use.name, use.node, bound).name == name:
                return True
    return False
