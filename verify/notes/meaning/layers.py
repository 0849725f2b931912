"""Backpropagation as older books write it: the index letter names the layer, so w_{ij} and w_{jk} are
two matrices."""

from verify.notes.meaning.terms import Term, bare, free_letters, names_in, rewrite, walk


def first_layered(equations: list[tuple[Term, Term]]) -> int | None:
    """Where this habit starts: at `a_j = Σ_i w_ij x_i`, if a later `a_k = Σ_j w_jk z_j` sums over its
    result."""
    sums: dict[tuple[str, str], int] = {}  # by the weights' name and the free letter
    defined: set[tuple[str, tuple[str, ...]]] = set()
    for place, (left, right) in enumerate(equations):
        head = bare(left)
        if not head.is_variable or head.upper or len(free_letters(head)) != 1:
            continue
        letter = free_letters(head)[0]
        for total in (part for part in walk(right) if part.kind == "sum"):
            factors = [term for term in names_in(total) if not term.upper]
            is_fed = any(
                (term.label, free_letters(term)) in defined and free_letters(term) == (total.label,)
                for term in factors
            )
            for weights in (
                term.label
                for term in factors
                if set(free_letters(term)) == {letter, total.label} and term.is_variable
            ):
                if is_fed and (weights, total.label) in sums:
                    return sums[weights, total.label]
                sums.setdefault((weights, letter), place)
        defined.add((head.label, (letter,)))
    return None


def with_layer_marks(term: Term) -> Term:
    """Make the letters of each subscript a part of its name, after an @."""

    def marked(part: Term) -> Term | None:
        letters = (
            sorted(letter.rstrip("'*") for letter in free_letters(part.parts[1])) if part.is_variable else []
        )
        if not letters or part.upper or (part.label == "delta" and len(letters) == 2):
            return None
        return part._replace(label=f"{part.label.partition('@')[0]}@{''.join(letters)}")

    return rewrite(term, marked)
