"""Which `|` opens and which closes."""

from collections.abc import Iterator

from derive.syntax.vocabulary import Token


def pair_bars(tokens: list[Token]) -> list[Token]:
    """Decide for each `|` whether it opens, closes or, having no partner, means "given" or "at"."""
    paired: list[Token] = []
    waiting: list[list[int]] = [[]]  # for each open bracket, the bars in it that have no partner yet
    sized = 0  # how many `\left|` are open
    for place, (token, after) in enumerate(zip(tokens, [*tokens[1:], None], strict=False)):
        if token.text in ("|", "mid") and token.kind != "close" and _is_a_point(tokens, place + 1):
            token = token._replace(kind="restriction", text="at")
        elif token[:2] == ("close", "|") and not sized:
            is_at = after is not None and after[:2] == ("script", "_")
            token = (
                token._replace(kind="restriction") if is_at else token._replace(kind="relation", text="mid")
            )
        elif token.text == "|" and token.kind != "bar":
            sized += 1 if token.kind == "open" else -1
        if token.kind == "open":
            waiting.append([])
        elif token.kind == "close" and len(waiting) > 1:
            waiting.pop()
        if token.kind not in ("bar", "bars"):
            paired.append(token)
            continue
        bars = waiting[-1]
        for bar in _separate(token, paired[bars[-1]].text if bars else ""):
            if bars and _ends_an_operand(paired) and paired[bars[-1]].text == bar.text:
                opening = bars.pop()
                paired[opening] = paired[opening]._replace(kind="open")
                paired.append(bar._replace(kind="close"))
            else:
                bars.append(len(paired))
                paired.append(bar)
    for place, token in enumerate(paired):
        if token.kind == "bar":
            has_subscript = [after[:2] for after in paired[place + 1 : place + 2]] == [("script", "_")]
            paired[place] = (
                token._replace(kind="restriction")
                if has_subscript
                else token._replace(kind="relation", text="mid")
            )
    return paired


def _ends_an_operand(tokens: list[Token]) -> bool:
    """The star of `y^*` does."""
    is_a_mark = len(tokens) > 1 and tokens[-2].kind == "script"
    return tokens[-1].kind not in ("open", "bar", "relation", *(() if is_a_mark else ("sign", "times")))


def _is_a_point(tokens: list[Token], place: int) -> bool:
    """Whether `_{x = ...` follows."""
    if [token[:2] for token in tokens[place : place + 2]] != [("script", "_"), ("open", "group")]:
        return False
    depth = 0
    for token in tokens[place + 1 : place + 12]:
        depth += (token.kind == "open") - (token.kind == "close")
        if not depth or token[:2] == ("relation", "="):
            return depth == 1
    return False


def _separate(bar: Token, innermost: str) -> Iterator[Token]:
    """The `||` in `|a||b|` is two bars, but `\\|` is always one sign."""
    if bar.kind == "bars" and innermost == "|":
        yield from [bar._replace(kind="bar", text="|")] * 2
    else:
        yield bar._replace(kind="bar")
