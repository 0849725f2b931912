"""Cut one formula into clauses, such as an equation or a side condition, and each clause into its members."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from derive.syntax import Token
from derive.syntax.statement_ends import OPERATORS, continues, has_relation, with_depths
from verify.notes.reading.remarks import (
    is_consequence,
    is_words,
    with_doubtful_joints,
    without_labels,
    without_remarks,
)

_LAYOUT = {"row", "gap", "cell"}
_LISTING = ("and", "or", "then", "et", "und", "also")
_ARROWS = {("relation", "to"), ("relation", "gets"), ("relation", ":")}


@dataclass
class Clause:
    tokens: list[Token]
    listed: list[list[Token]] = field(default_factory=list)  # the `x` of `x, y \in S`
    is_reason: bool = False  # follows an equation on its row, after a word such as "since"
    follows: bool = False  # after `⇒` or "so"

    def members(self) -> Iterator[tuple[Token | None, list[Token]]]:
        """Each member, with the relation before it."""
        relation = None
        member: list[Token] = []
        for depth, token in with_depths(self.tokens):
            if depth == 0 and token.kind == "relation" and token.text != "mid":
                yield relation, _trimmed(member)
                relation, member = token, []
            else:
                member.append(token)
        yield relation, _trimmed(member)


def split_clauses(tokens: list[Token], source: str) -> list[Clause]:
    cleaned = _cleaned(tokens, source)
    pieces = list(_pieces(cleaned, source))
    is_one_line = not any(token.kind == "break" and token.text in ("line", "cell") for token in tokens)
    clauses: list[Clause] = []
    current: Clause | None = None  # what a following `= ...` continues; side conditions are passed over
    for place, (separators, piece) in enumerate(pieces):
        following = pieces[place + 1] if place + 1 < len(pieces) else None
        is_left_side = (
            following is not None and "row" not in following[0] and following[1][0].kind == "relation"
        )
        is_listed = bool(clauses) and "dots" in (piece[0].text, clauses[-1].tokens[-1].text)
        is_listed |= bool(clauses) and _are_digit_groups(clauses[-1].tokens[-1], piece[0])
        if is_listed and "," in separators:  # `a, ..., b` is one list, and no value
            clauses[-1].tokens += [piece[0]._replace(kind="punctuation", text=","), *piece]
            continue
        is_fraction = piece[0].text == "frac" and all(token.text != "partial" for token in piece[:4])
        is_factor = separators == {"row"} and is_fraction and is_one_line
        if current is not None and (is_factor or _extends(current.tokens, separators, piece, is_left_side)):
            # A sign at the end of a row is often printed again at the start of the next.
            is_repeated = "row" in separators and piece[0].kind in OPERATORS
            current.tokens.extend(piece[is_repeated and piece[0][:2] == current.tokens[-1][:2] :])
            continue
        clause = Clause(piece, follows=not separators.isdisjoint(("so", "words")))
        if clauses and separators == {","} and not has_relation(clauses[-1].tokens):
            clause.listed = [*clauses[-1].listed[-20:], clauses[-1].tokens]
        clauses.append(clause)
        clause.is_reason = current is not None and "row" not in separators and has_relation(current.tokens)
        clause.is_reason &= "reason" in separators or (len(clauses) > 1 and clauses[-2].is_reason)
        is_aside = current is not None and "row" not in separators and not is_left_side
        is_aside = is_aside and (clause.is_reason or _is_aside(piece))
        current = current if is_aside else clause
    return clauses + [Clause(inner) for inner in _equations_in_cases(cleaned)]


def hidden_equals(tokens: list[Token], clauses: list[Clause]) -> Token | None:
    """An `=` in a formula that has no equation, unless it is in a script or in a condition's brackets."""
    relations = (relation for clause in clauses for relation, _ in clause.members() if relation)
    if any(relation.text in ("=", ":=") for relation in relations):
        return None
    excuses = [False]  # for each open bracket
    for before, token, after in zip([None, *tokens], tokens, [*tokens[1:], None], strict=False):
        if token.kind == "open":
            is_frame = token.text in ("group", "matrix") or (after is not None and after.text == "matrix")
            is_label = before is not None and before.kind == "script"
            excuses.append(excuses[-1] or is_label or not is_frame)
        elif token.kind == "close" and len(excuses) > 1:
            excuses.pop()
        elif token[:2] == ("relation", "=") and len(excuses) > 1 and not excuses[-1]:
            return token
    return None


def _are_digit_groups(before: Token, after: Token) -> bool:
    """`2,718` may be a decimal, thousands or a list. It is not 2."""
    return before.kind == after.kind == "number" and after.start == before.end + 1


def _extends(tokens: list[Token], separators: set[str], piece: list[Token], is_left_side: bool) -> bool:
    if tokens[-1].kind in OPERATORS or (piece[0].kind == "relation" and "so" not in separators):
        return True
    if not separators <= _LAYOUT or [token.text for token in piece] == ["dots"]:
        return False
    if piece[0][:2] == ("sign", "-") and is_left_side:
        return False
    if continues(tokens, piece):
        return True
    # A product broken over two rows, unless it is a remark in the margin or an equation number.
    is_factor = not has_relation(piece) and not is_left_side and piece[0].kind != "word"
    return is_factor and not _is_aside(piece) or (is_factor and "row" in separators and has_relation(tokens))


def _is_aside(piece: list[Token]) -> bool:
    relations = {token.text for token in piece if token.kind == "relation"}
    bracketed = piece[0][:2] == ("open", "(") and piece[-1].kind == "close"
    outside = [
        token for before, token in pairwise([piece[0], *piece]) if "script" not in (before.kind, token.kind)
    ]
    is_case = [token.kind for token in outside] == ["letter", "relation", "letter"]  # j_1 = j_2
    is_short = len(piece) <= 3 or is_case or piece[0].kind == "word" and not relations
    return (
        is_short
        or bool(relations)
        and "=" not in relations
        or bracketed
        and (len(piece) < 6 or bool(relations))
    )


def _trimmed(member: list[Token]) -> list[Token]:
    """Without closing punctuation, or a last bracket that closes nothing."""
    while member and (member[-1].kind == "punctuation" or member[-1][:2] == ("unknown", ")")):
        member = member[:-1]
    return member


def _cleaned(tokens: list[Token], source: str) -> list[Token]:
    tokens = _balanced([token for token in tokens if token[:2] != ("break", "line")])
    tokens = _with_dotted_products(without_remarks(_without_row_headings(tokens), source))
    for place, token in enumerate(tokens[1:-1], 1):
        between_factors = tokens[place + 1].kind not in ("break", "close", "punctuation", "text", "relation")
        if token[:2] == ("punctuation", ".") and between_factors and tokens[place - 1].kind != "punctuation":
            tokens[place] = token._replace(kind="times", text="cdot")
    return with_doubtful_joints(without_labels(_unwrapped(_with_case_columns(tokens)), source), source)


def _without_row_headings(tokens: list[Token]) -> list[Token]:
    """In a table of rules, the operator in a row's first cell names the row. It joins nothing."""
    rows: list[list[int]] = [[]]
    for place, (depth, token) in enumerate(with_depths(tokens)):
        if depth == 0 and token[:2] == ("break", "row"):
            rows.append([])
        elif depth == 0 and token[:2] != ("break", "gap"):
            rows[-1].append(place)
    equations = [row for row in rows if len(row) > 1 and any(tokens[at].kind == "relation" for at in row)]
    headings = {
        first
        for first, second, *_ in equations
        if tokens[first].kind in ("sign", "times") and tokens[second][:2] == ("break", "cell")
    }
    # Signs alone may belong to their terms, and below an equation an operator may carry it on.
    if any(tokens[at].kind == "times" for at in headings) and equations[0][0] in headings:
        return [token for place, token in enumerate(tokens) if place not in headings]
    return tokens


def _with_dotted_products(tokens: list[Token]) -> list[Token]:
    """MATLAB's `.*` is the entrywise product, and the `np.` of `np.sum` is none."""
    result: list[Token] = []
    for token in tokens:
        if token[:2] == ("punctuation", ".") and [last.text for last in result[-2:]] == ["n", "p"]:
            del result[-2:]
            continue
        if result and token.text == "*" and result[-1][:2] == ("punctuation", "."):
            token = token._replace(kind="times", text="odot", start=result.pop().start)
        result.append(token)
    return result


def _with_case_columns(tokens: list[Token]) -> list[Token]:
    """In a case that has no `&`, a comma, a gap or a word sets the condition apart."""
    result: list[Token] = []
    level = -1  # the depth inside the cases
    row: list[int] = []  # the places in `result` of the row's own tokens
    for depth, token in with_depths(tokens):
        if depth < level or (depth == level and token[:2] == ("break", "row")):
            marks = [at for at in row[1:] if result[at].kind in ("break", "punctuation", "word", "text")]
            if marks and all(result[at].text != "cell" for at in row):
                result.insert(marks[0], result[marks[0]]._replace(kind="break", text="cell"))
            level, row = (level if depth == level else -1), []
        elif depth == level:
            row.append(len(result))
        if token[:2] == ("open", "cases"):
            level, row = depth + 1, []
        result.append(token)
    return result


def _balanced(tokens: list[Token]) -> list[Token]:
    """Mark brackets that have no partner as unknown, so that they spoil only the member they stand in."""
    marked, opened = list(tokens), []

    def spoil(place: int, bracket: str) -> None:
        marked[place] = tokens[place]._replace(kind="unknown", text=bracket)

    for place, token in enumerate(tokens):
        if token.kind == "open":
            opened.append(place)
        elif token.kind == "close":
            while token.text in ("group", "matrix", "cases") and opened and tokens[opened[-1]].text in "([{":
                spoil(opened.pop(), "(")
            if opened and (
                tokens[opened[-1]].text == token.text or tokens[opened[-1]].text + token.text in "([("
            ):
                opened.pop()
            else:
                spoil(place, ")")
    for place in opened:
        spoil(place, "(")
    return marked


def _unwrapped(tokens: list[Token]) -> list[Token]:
    """Open up brackets that only frame whole equations: `\\boxed{a = b}`, or a system written as cases."""
    result, opened = list(tokens), []
    for place, token in enumerate(tokens):
        if token.kind == "open":
            opened.append([place, False])
        elif token.kind == "relation" and opened:
            opened[-1][1] = True
        elif token.kind == "close":
            start, holds_relation = opened.pop()
            before = next((tokens[at] for at in range(start - 1, -1, -1) if tokens[at].text != "cell"), None)
            stands_alone = before is None or before.kind in ("break", "text", "punctuation", "word")
            if token.text == "group":
                stands_alone = stands_alone or (before is not None and before.kind in ("relation", "open"))
            is_operand = token.text == "cases" and any(
                after.kind == "relation" for after in tokens[place + 1 : place + 2]
            )
            frames = holds_relation and stands_alone and not is_operand and token.text in ("group", "cases")
            if frames and opened:
                opened[-1][1] = True
            if frames:
                for at in (start, place):
                    result[at] = tokens[at]._replace(
                        kind="break", text="gap" if token.text == "group" else "row"
                    )
    return result


def _pieces(tokens: list[Token], source: str) -> Iterator[tuple[set[str], list[Token]]]:
    """The runs of tokens between separators of any kind, each with the separators before it."""
    separators: set[str] = set()
    piece: list[Token] = []
    content = [place for place, token in enumerate(tokens) if token[:2] != ("break", "cell")]
    following = {place: tokens[after] for place, after in zip(content, content[1:], strict=False)}
    previous: Token | None = None
    for place, (depth, token) in enumerate(with_depths(tokens)):
        if depth == 0 and _separates(token, previous, following.get(place)):
            if piece:
                yield separators, piece
                separators, piece = set(), []
            separators.add(_role(token, source))
        else:
            piece.append(token)
        is_aligned_operator = token[:2] == ("break", "cell") and previous and previous.kind in OPERATORS
        previous = previous if is_aligned_operator else token
    if piece:
        yield separators, piece


def _role(separator: Token, source: str) -> str:
    """An equation after "so" carries the argument on. One after "since" only supports it."""
    if separator.kind in ("word", "text"):
        is_listing = separator.text.lower().strip(" ,") in _LISTING
        return "and" if is_listing else "words" if is_consequence(separator) else "reason"
    return "reason" if source[separator.start : separator.end] in (r"\because", "∵") else separator.text


def _separates(token: Token, before: Token | None, after: Token | None) -> bool:
    if token.kind in ("word", "text"):
        return is_words(token, before, after)
    return token.kind in ("break", "punctuation") or token[:2] in _ARROWS


def _equations_in_cases(tokens: list[Token]) -> Iterator[list[Token]]:
    """The values of cases that are worked out in place: `f = { a = b & if ...`."""
    cell: list[Token] | None = None
    level = -1
    for depth, token in with_depths(tokens):
        if token[:2] == ("open", "cases") or (depth == level and token[:2] == ("break", "row")):
            cell, level = [], depth + (token.kind == "open")
        elif depth < level:
            cell, level = None, -1
        elif cell is not None and depth == level and token.kind in ("break", "text", "word", "punctuation"):
            if any(d == 0 and t[:2] == ("relation", "=") for d, t in with_depths(cell)):
                yield cell
            cell = None
        elif cell is not None:
            cell.append(token)
