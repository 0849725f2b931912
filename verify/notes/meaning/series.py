"""Where a sum ends, and what an ellipsis stands for."""

from verify.notes.meaning.terms import (
    DOTS,
    Term,
    Unreadable,
    add,
    bare,
    either,
    free_letters,
    index,
    is_literal,
    node,
    substitute,
    total,
)

RUNNING = "#"  # the index that an ellipsis runs over


def with_open_sums(terms: list[Term], outer: set[str], topic: str) -> Term:
    """`Σ_i a_i + b_i`: a sum also covers later terms that use its index, unless that letter is free
    outside."""
    for place, term in enumerate(terms[:-1]):
        letters = _open_letters(term)
        covered = [at for at in range(place + 1, len(terms)) if letters.intersection(free_letters(terms[at]))]
        if not covered:
            continue
        before, inside, after = terms[:place], terms[place + 1 : covered[-1] + 1], terms[covered[-1] + 1 :]
        wide = [_extended(term, inside)]
        if term.kind == "negate":  # the minus sign may belong to the first term only
            wide.append(_extended(term, [node("negate", node("group", add(inside), label="("))]))
        readings = [add([*before, reading, *after]) for reading in wide]
        return either(topic, *([add(terms), *readings] if letters <= outer else [*readings, add(terms)]))
    return add(terms)


def _open_letters(term: Term) -> set[str]:
    """The letters of the sums that no bracket closes before the term ends."""
    if term.kind in ("negate", "product"):
        return _open_letters(term.parts[-1])
    if term.kind == "either":
        return _open_letters(term.parts[0])
    return {term.label} | _open_letters(term.parts[0]) if term.kind == "sum" else set()


def _extended(term: Term, extra: list[Term]) -> Term:
    place = len(term.parts) - 1 if term.kind == "product" else 0
    inner = term.parts[place]
    if term.kind != "sum" or _open_letters(inner).intersection(free_letters(add(extra))):
        return term.with_part(place, _extended(inner, extra))
    return term.with_part(0, add([inner, *extra]))


def folded(items: list[Term]) -> tuple[list[Term], Term]:
    """`b, a_1, a_2, …, a_n` as the items that stand apart, here b, and the general item `a_#`."""
    gap = items.index(DOTS)
    if gap == 0 or items[-1] == DOTS:
        raise Unreadable("an ellipsis needs a term on each side")
    general = _general(items[gap - 1], items[-1])
    if general is None or RUNNING not in free_letters(general):
        raise Unreadable("the terms around an ellipsis follow no pattern")
    apart = [item for item in items if item != DOTS and _general(item, items[-1]) not in (general, items[-1])]
    if any(item in apart for item in items[gap:]):
        raise Unreadable("the terms around an ellipsis follow no pattern")
    return apart, general


def series(kind: str, items: list[Term]) -> list[Term]:
    """The terms of a sum, or factors of a product, with an ellipsis replaced by a binder."""
    items = [DOTS if item == node("negate", DOTS) else item for item in items]
    if DOTS not in items or len(items) == 1:
        return items
    apart, general = folded(items)
    return [*apart, node("group", total(RUNNING, general, kind), label="(")]


def without_ellipses(rows: list[list[Term]], sizes: set[str]) -> list[list[Term]]:
    """A matrix as small as what is written out: with columns 1, 2, …, n, it is the case n = 3."""
    kept = [[cell for cell in row if cell != DOTS] for row in rows]
    kept = [row for row in kept if row]
    if (
        len(kept) < 2
        or any(len(row) != len(kept[0]) for row in kept)
        or any(is_literal(row[0]) for row in kept)
    ):
        raise Unreadable("the entries around an ellipsis follow no pattern")
    for size in sizes:
        kept = [[substitute(cell, index(size), index(size.upper())) for cell in row] for row in kept]
    return kept


def _general(first: Term, last: Term) -> Term | None:
    if first == last:
        return first
    if first.kind == "number" and last.is_variable and not last.subs and not last.upper:
        return index(RUNNING)  # P(y = 1), …, P(y = K)
    if first.kind in ("number", "index", "shift") and last.kind in ("number", "index", "shift"):
        return index(RUNNING)
    first, last = (bare(term) if term.kind == "either" else term for term in (first, last))
    if first[:2] != last[:2] or len(first.parts) != len(last.parts):
        return None
    parts = [_general(*pair) for pair in zip(first.parts, last.parts, strict=True)]
    return Term(first.kind, first.label, tuple(filter(None, parts))) if all(parts) else None
