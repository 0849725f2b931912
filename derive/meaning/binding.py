"""Statements to terms: every name bound, and every call, reach and script settled."""

import re
from dataclasses import dataclass, replace

from derive.errors import FormulaError
from derive.meaning.bound_terms import EVERY, Bound, BoundTerm, Collected, Letter, Scope, apply
from derive.meaning.choices import Choices, refuse, refusing_depth
from derive.meaning.counts import with_bounds_written
from derive.meaning.expressions import term
from derive.meaning.mentions import place
from derive.meaning.prime_transposes import with_primes_as_transposes
from derive.meaning.shorthands import is_function
from derive.meaning.spelling import bare, letter, letters_in, terms_of
from derive.meaning.statements import Statements
from derive.meaning.symbols import Defined, Symbols
from derive.meaning.unknowns import curves_among, define_unknowns
from derive.meaning.words import Words, whole_word
from derive.syntax import tree
from derive.syntax.tree import Node

_IDENTITY = re.compile(r"I(_\{[nmdpkNMDK]\})?")


@dataclass
class Binding:
    symbols: Symbols
    found: Collected
    definitions: dict[str, Bound]
    equations: list[tuple[tuple[Letter, ...], BoundTerm]]  # each with its free letters
    lengths: dict[str, list[BoundTerm]]  # of the declared axes of each name
    is_program: bool

    def is_identity(self, name: str) -> bool:
        """Whether a matrix of this name, I or I_n, is the identity, and not, say, an image."""
        if not _IDENTITY.fullmatch(name) or self.symbols.is_users(name):
            return False
        ways = ["array"] * (2 in self.symbols.evidence.counts.get(name, ()))  # I_{nk} may mark classes
        place = self.found.first_use.get(name, Node())
        if self.symbols.choices.pick(("identity", None), place, "identity", ways) == "array":
            return False
        return all(_IDENTITY.fullmatch(other) for other in self.found.first_use if bare(other) == "I")


@refusing_depth()
def bind(statements: Statements, choices: Choices) -> Binding:
    """The terms of all the statements, under these choices."""
    lefts = [definition.left for definition in statements.definitions]
    named = {
        *statements.wanted,
        *filter(None, map(whole_word, [*lefts, *(d.name for d in statements.declarations)])),
    }
    named |= {
        part.name
        for definition in statements.definitions
        for part in tree.walk(definition.head)[:3]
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
    scope.found.unknown = define_unknowns(ordered, [equation for _, equation in equations], choices)
    scope.found.curves = curves_among(scope.found.unknown)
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
    """Whether a function such as `f_1` stands anywhere before brackets."""
    return any(
        use.brackets and name.startswith(use.name.stem) and name[len(use.name.stem) :][:1] in "_^"
        for use in symbols.census.uses
    )


def _definition(defined: Defined, scope: Scope) -> Bound:
    """`p_i = ...`, with the letters of its left side bound."""
    mention, left = defined.mention, defined.statement.left
    letters: dict[str, Letter] = {}
    shifted: dict[str | Node, BoundTerm] = {}
    for index in mention.indices:
        first, *rest = terms_of(index)
        name = letter(first)
        if name is None or name in letters or name not in defined.letters or letters_in(index) != {name}:
            raise refuse("the indices of a left side must be different letters", index)
        letters[name] = Letter(name, index)
        if rest:  # h_{t+1} = f(h_t) is h_t = f(h_{t-1})
            back = apply("negate", index, apply("add", index, *map(scope.term, rest)))
            shifted[name] = apply("add", index, BoundTerm("letter", (), index, letters[name]), back)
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


def _with_exception(
    general: BoundTerm, exception: Defined, letters: tuple[Letter, ...], scope: Scope
) -> BoundTerm:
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
            tests.append(
                apply("compare", left, BoundTerm("letter", (), left, general_letter), at, detail="=")
            )
    return apply(
        "cases",
        left,
        apply("all", left, *tests),
        scope.with_letters(own).term(exception.statement.body),
        general,
    )
