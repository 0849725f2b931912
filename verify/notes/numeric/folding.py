"""A loss written with `w_j^T x` still depends on z_j, if the document calls that expression z_j."""

from verify.notes.meaning.outline import Definition
from verify.notes.meaning.terms import Term, bare, free_letters, rewrite
from verify.notes.numeric.world import World


def with_nudged_names(world: World, definition: Definition) -> Term:
    """The body, with each name that is being differentiated by put in place of its own definition."""
    body = definition.body
    for place, _ in world.layer.nudges[-1:]:
        for named in world.claim.definitions(place.label)[0][:1]:
            if named.head.is_variable and place.label != definition.head.label and not named.is_value:
                key = definition, named
                if key not in world.claim.folded:
                    world.claim.folded[key] = folded(body, named)
                body = world.claim.folded[key]
    return body


def folded(term: Term, definition: Definition) -> Term:
    pattern, letters = bare(definition.body), set(free_letters(definition.head))

    def named(part: Term) -> Term | None:
        found: dict[str, Term] = {}
        if pattern.is_variable or not _matches(pattern, part, letters, found):
            return None
        return rewrite(definition.head, lambda item: found.get(item.label) if item.kind == "index" else None)

    return rewrite(term, named)


def _matches(pattern: Term, term: Term, letters: set[str], found: dict[str, Term]) -> bool:
    if pattern.kind == "index" and pattern.label in letters:
        return found.setdefault(pattern.label, term) == term
    if pattern[:2] != term[:2] or len(pattern.parts) != len(term.parts):
        return False
    return all(_matches(*pair, letters, found) for pair in zip(pattern.parts, term.parts, strict=True))
