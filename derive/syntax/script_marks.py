r"""Signs that are no operators in a subscript: the `:` of `X_{i,:}`, and the stars of `k_{**}`."""

from derive.syntax.vocabulary import WILDCARD, Token

_WILDCARDS = (("times", "cdot"), ("relation", ":"), ("times", "*"))
_COMMA = "punctuation", ","


def with_script_marks(tokens: list[Token]) -> list[Token]:
    marked = list(tokens)
    for place, token in enumerate(tokens[:-3]):
        if token[:2] == ("script", "_") and tokens[place + 1][:2] == ("open", "group"):
            ahead = tokens[place + 2 : place + 6]
            count = next((k for k, own in enumerate(ahead) if own.kind in ("open", "close")), 0)
            if count > 1 and ahead[count].kind == "close":
                marked[place + 2 : place + 2 + count] = _marks(ahead[:count])
    return marked


def _marks(tokens: list[Token]) -> list[Token]:
    if all(token.kind == "sign" or token[:2] == ("times", "*") for token in tokens):
        return [token._replace(kind="letter") for token in tokens]
    is_pair = len(tokens) == 2 or tokens[1][:2] == _COMMA
    wildcards = _WILDCARDS if len(tokens) == 3 else _WILDCARDS[:2]  # j* is one index
    return [
        token._replace(kind="letter", text=WILDCARD) if is_pair and token[:2] in wildcards else token
        for token in tokens
    ]
