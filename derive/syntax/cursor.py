"""A place in a run of LaTeX tokens, and the errors that point at it. The grammar is in `parser`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TypeVar

from derive.errors import FormulaError
from derive.syntax.tokens import Token
from derive.syntax.tree import Font, Node

MAX_DEPTH = 40
_N = TypeVar("_N", bound=Node)
_CLOSERS = {"group": "}", "(": ")", "[": "]", "{": r"\}", "<": r"\rangle", "|": "|", "||": r"\|"}


class LatexCursor:
    def __init__(self, tokens: list[Token], source: str) -> None:
        end = tokens[-1].end if tokens else len(source)
        self.pending = [Token("end", "", end, end), *reversed(tokens)]
        self.source, self.end, self.depth = source, 0, 0
        self.font: Font = ""

    @property
    def next(self) -> Token:
        return self.pending[-1]

    def take(self) -> Token:
        self.end = self.next.end
        return self.pending.pop()

    def accept(self, kind: str, *texts: str) -> Token | None:
        return self.take() if self.next.kind == kind and (not texts or self.next.text in texts) else None

    def placed(self, node: _N, start: int) -> _N:
        return (
            node if (node.start, node.end) == (start, self.end) else replace(node, start=start, end=self.end)
        )

    def error(self, reason: str, token: Token | None = None) -> FormulaError:
        return FormulaError(reason, (token or self.next).start, self.source)

    def shown(self, token: Token) -> str:
        return f"`{self.source[token.start : token.end]}`"

    def unexpected(self) -> FormulaError:
        token = self.next
        if token.kind == "end":
            return self.error("the formula ends where an expression is expected")
        if token.kind == "unknown":
            what = "command" if token.text.startswith("\\") else "character"
            return self.error(f"the {what} `{token.text}` is not supported")
        if token.kind == "close" and self.depth == 0:
            return self.error(f"{self.shown(token)} closes a bracket that was never opened")
        return self.error(f"expected an expression, but found {self.shown(token)}")

    @contextmanager
    def nested(self) -> Iterator[None]:
        if self.depth >= MAX_DEPTH:
            raise self.error(f"the formula is nested more than {MAX_DEPTH} levels deep")
        depth, font = self.depth, self.font
        self.depth += 1
        yield
        self.depth, self.font = depth, font

    def separated(self, item: Callable[[], Node], kind: str) -> tuple[tuple[Node, ...], tuple[str, ...]]:
        items, separators = [item()], []
        while separator := self.accept(kind):
            separators.append(separator.text)
            items.append(item())
        return tuple(items), tuple(separators)

    def empty_group(self) -> bool:
        empty = self.next[:2] == ("open", "group") and self.pending[-2][:2] == ("close", "group")
        if empty:
            self.take(), self.take()
        return empty

    def skip_argument(self) -> None:
        depth = 0
        while self.next.kind != "end":
            token = self.take()
            if token.text == "group":
                depth += 1 if token.kind == "open" else -1
            if depth <= 0 and token.kind not in ("font", "accent"):
                return

    def close(self, opening: Token) -> None:
        if self.accept("close", opening.text):
            return
        closer = _CLOSERS.get(opening.text, r"\end")
        if self.next.kind == "close" and self.next.text != "group":
            raise self.error(
                f"expected `{closer}` to close {self.shown(opening)}, but found {self.shown(self.next)}"
            )
        raise self.error(f"this {self.shown(opening)} is never closed with `{closer}`", opening)
