"""Where one statement ends and the next begins."""

from collections.abc import Iterator

from derive.syntax.tokens import Token

OPERATORS = ("relation", "sign", "times")


def with_depths(tokens: list[Token]) -> Iterator[tuple[int, Token]]:
    """Each token with the number of brackets around it. A bracket is outside itself."""
    depth = 0
    for token in tokens:
        if token.kind == "close":
            depth = max(depth - 1, 0)
        yield depth, token
        if token.kind == "open":
            depth += 1


def split_statements(tokens: list[Token]) -> list[list[Token]]:
    """Split at semicolons and breaks outside brackets. A break beside an operator continues the line."""
    statements: list[list[Token]] = []
    for separators, piece in _pieces(tokens):
        if statements and not separators & {";", "so", "forall"} and continues(statements[-1], piece):
            statements[-1].extend(piece)
        else:
            statements.append(piece)
    return [trimmed for statement in statements if (trimmed := _trim(statement))]


def _pieces(tokens: list[Token]) -> Iterator[tuple[set[str], list[Token]]]:
    """The runs of tokens between separators, each with the separators before it."""
    separators: set[str] = set()
    piece: list[Token] = []
    for depth, token in with_depths(tokens):
        if depth == 0 and (token.kind == "break" or token[:2] == ("punctuation", ";")):
            if piece:
                yield separators, piece
                separators, piece = set(), []
            separators.add(token.text)
        else:
            piece.append(token)
    if piece:
        yield separators, piece


def has_relation(tokens: list[Token]) -> bool:
    return any(depth == 0 and token.kind == "relation" for depth, token in with_depths(tokens))


def continues(statement: list[Token], piece: list[Token]) -> bool:
    """Whether `piece`, which follows a break, carries the statement on."""
    last, first = statement[-1], piece[0]
    if last.kind in (*OPERATORS, "script", "command") or first.kind == "script":
        return True
    if first[:2] == ("open", "group") and last[:2] == ("close", "group"):
        outside = [token for depth, token in with_depths(statement) if depth == 0]
        return len(outside) > 2 and outside[-3].text == "frac"  # its second argument, on a line of its own
    if first[:2] == ("sign", "-"):  # `-\log p = ...` starts afresh
        return not has_relation(piece)
    return first.kind in OPERATORS


def _trim(statement: list[Token]) -> list[Token]:
    kept = [place for place, token in enumerate(statement) if token.kind != "punctuation"]
    return statement[kept[0] : kept[-1] + 1] if kept else []


def with_clauses_apart(tokens: list[Token]) -> list[Token]:
    r"""`\text{where}` outside brackets starts another statement."""
    return [
        token._replace(kind="punctuation", text=";")
        if not depth and token.kind == "word" and token.text in ("where", "with", "and")
        else token
        for depth, token in with_depths(tokens)
    ]


def without_layout(tokens: list[Token]) -> Iterator[Token]:
    """Drop breaks, except those that separate the cells of a matrix or of cases."""
    brackets = [""]
    for token in tokens:
        if token.kind == "open":
            brackets.append(token.text)
        elif token.kind == "close" and len(brackets) > 1:
            brackets.pop()
        separates_cells = brackets[-1] in ("matrix", "cases") and token.text in ("row", "cell")
        if token.kind == "word" and token.text in ("and", "or") and len(brackets) > 1:
            yield token._replace(kind="connective")
        elif token.kind != "break" or token.text == "so" or separates_cells:
            yield token
