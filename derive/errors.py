"""The errors that unusable input and impossible output raise."""

from typing import Self

_CONTEXT = 60  # characters of a long line shown on each side of the caret


class FormulaError(ValueError):
    """A formula that cannot be read or derived. Prints with a caret under the place, where it is known."""

    def __init__(self, reason: str, position: int | None = None, source: str | None = None) -> None:
        super().__init__(reason)
        self.reason, self.position, self.source = reason, position, source

    def within(self, source: str) -> Self:
        """Attach the text that `position` points into, unless one is attached already."""
        if self.source is None:
            self.source = source
        return self

    def __str__(self) -> str:
        if self.source is None or self.position is None:
            return self.reason
        before, after = self.source[: self.position], self.source[self.position :]
        head, tail = before.rpartition("\n")[2][-_CONTEXT:], after.partition("\n")[0][:_CONTEXT]
        line = "".join(character if character.isprintable() else " " for character in head + tail)
        number = before.count("\n") + 1
        place = f"line {number}: " if "\n" in self.source.strip() else ""
        return f"{place}{self.reason}\n    {line}\n    {' ' * len(head)}^"


class OutputError(OSError):
    """A document that cannot be compiled or written. The message says what to do about it."""
