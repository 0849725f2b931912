"""Which `|` opens and which closes."""

from collections.abc import Iterator

from derive.syntax.vocabulary import Token


def pair_bars(tokens: list[Token]) -> list[Token]:
    """Decide for each `|` whether it opens, closes or, having no partner, means "given" or "at"."""
    paired: list[Token] = []
    waiting: list[list[int]] = [[]]  # for each open bracket, the bars in it that have no partner yet
    sized = 0  # how many `\left|` are open
    for token, after in zip(tokens, [*tokens[1:], None], strict=False):
        if token[:2] == ("close", "|") and not sized:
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
            after_operand = bool(paired) and paired[-1].kind not in (
                "open",
                "bar",
                "sign",
                "times",
                "relation",
            )
            if bars and after_operand and paired[bars[-1]].text == bar.text:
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


def _separate(bar: Token, innermost: str) -> Iterator[Token]:
    """The `||` in `|a||b|` is two bars, but `\\|` is always one sign."""
    if bar.kind == "bars" and innermost == "|":
        yield from [bar._replace(kind="bar", text="|")] * 2
    else:
        yield bar._replace(kind="bar")
