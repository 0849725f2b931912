"""Names that are defined by a function's parameter, as u is in `u = x^2; f(x) = x u`.

In f(2x) such a name may follow the argument, or keep the value that it has outside.
"""

from dataclasses import replace

from derive.meaning.bound_terms import Scope
from derive.meaning.choices import refuse
from derive.meaning.spelling import stem, written
from derive.meaning.symbols import Defined
from derive.syntax import tree
from derive.syntax.tree import Node


def with_followers(function: Defined, scope: Scope, call: Node) -> Scope:
    """The scope of one call, in which each such name stands for its formula at the arguments."""
    given = {_name(parameter, scope): value for parameter, value in scope.arguments.items()}
    moved = {
        name: value
        for name, value in given.items()
        if name not in function.letters and (value.op, value.detail, value.places) != ("name", name, ())
    }
    followers = _followers(function, set(moved), scope)
    if not followers:
        return scope
    name = followers[0].mention.name
    ways = {
        "follows": f"the formula for {name} inside the function, if {name} changes with the argument",
        "fixed": "another letter for the function's parameter, if it does not",
    }
    has_entries = any(own.letters for own in followers)
    if has_entries and scope.choices.lenient:  # mostly a statistic of the data, which stays as it is
        scope.choices.doubt(f"{name} may change with the argument of {function.mention.name}", call)
        return scope
    if scope.choices.pick(("follower", tuple(own.mention.name for own in followers)), call, ways) == "fixed":
        return scope
    if has_entries:
        raise refuse(f"write {ways['follows']}", call)
    for own in followers:
        value = replace(scope, letters={}).term(own.statement.body)
        scope = replace(scope, arguments={**scope.arguments, own.mention.name: value})
    return scope


def _name(parameter: str | Node, scope: Scope) -> str:
    mention = scope.symbols.mention(parameter, ()) if isinstance(parameter, Node) else None
    return mention.name if mention else str(parameter)


def _followers(function: Defined, moved: set[str], scope: Scope) -> list[Defined]:
    """Each after those that it uses."""
    if not moved:
        return []
    plain = {
        name: own
        for name, own in scope.symbols.defined.items()
        if own.statement.parameters is None and name not in scope.arguments
    }
    found: dict[str, Defined] = {}
    seen = set()

    def follows(own: Defined) -> bool:
        mentions = (
            scope.symbols.mention(part, own.letters | scope.symbols.census.all_summed)
            for part in tree.walk(own.statement.body)
            if written(part) and stem(part) not in own.letters
        )
        used = sorted({mention.name for mention in mentions if mention})
        for name in (name for name in used if name in plain and name not in seen):
            seen.add(name)
            if follows(plain[name]):
                found[name] = plain[name]
        return any(name in moved or name in found for name in used)

    if plain:
        follows(function)
    return list(found.values())
