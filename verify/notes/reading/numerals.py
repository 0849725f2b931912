r"""Numbers that are typed as several tokens: `12,500,000`, `1\,000`, `0{,}5` and `75\%`."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Literal

from derive.syntax import Token
from derive.syntax.statement_ends import with_depths

CommaUse = Literal["decimal", "thousands", ""]

_DIGIT_GROUPS = re.compile(r"\d+(?:(?:\{,\}|\\,|,)\d+)+(?:\.\d+)?")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:([, ])\d{3})(?:\1\d{3})*(?:\.\d+)?")
_DECIMAL = re.compile(r"(?:\d+|[1-9]\d{0,2}(?: \d{3})+),\d+")
_SHOWS_A_DECIMAL_COMMA = re.compile(r"\d\{,\}(?!\d{3}(?!\d))\d|(?:(?<!\d)0\{,\}|(?:=|approx) *0,\d)\d")
_SHOWS_THOUSANDS = re.compile(r"[1-9](?:\{,\}|,)000|\{,\}\d{3}(?:\{,\}|\.)\d|(?:=|approx) *\d+\.\d")


def comma_use(text: str) -> CommaUse:
    """What the comma of `1{,}414` is, going by the document's other numbers."""
    is_decimal, is_thousands = _SHOWS_A_DECIMAL_COMMA.search(text), _SHOWS_THOUSANDS.search(text)
    return "" if bool(is_decimal) == bool(is_thousands) else "decimal" if is_decimal else "thousands"


def with_whole_numbers(tokens: list[Token], source: str, use: CommaUse) -> list[Token]:
    """One token for each number. What may be a list, or may be either kind of number, stays as it is."""
    if any(token.text == r"\%" for token in tokens) or _DIGIT_GROUPS.search(source):
        return _without_percent_signs(list(_joined(tokens, source, use)))
    return tokens


def _joined(tokens: list[Token], source: str, use: CommaUse) -> Iterator[Token]:
    last_name = max((t.start for t in tokens if t.kind in ("letter", "word")), default=-1)
    relations = [token.start for token in tokens if token.kind == "relation"]
    is_arithmetic = sum(start > last_name for start in relations) > (last_name >= 0)
    is_in_a_list, done = [False], 0  # for each open bracket
    for before, token in zip([Token("", "", 0, 0), *tokens], tokens, strict=False):
        if token.start < done:
            continue
        groups = _DIGIT_GROUPS.match(source, token.start) if token.kind == "number" else None
        if groups and before.kind not in ("script", "command"):
            typed = groups[0].replace(r"\,", " ")
            may_be_a_list = is_in_a_list[-1] or not (is_arithmetic and token.start > last_name)
            is_set_as_a_list = "," in typed.replace("{,}", "")
            digits = _digits(typed.replace("{,}", ","), use, is_set_as_a_list)
            if digits and digits.endswith("000") and before.text == "approx":  # its zeros are no digits
                digits = f"{Decimal(digits).normalize():e}" if digits.isdigit() else digits
            elif digits and digits.endswith("000000") and before.kind == "relation" and is_arithmetic:
                digits = None  # whole millions are often rounded without a word
            if digits and not (is_set_as_a_list and may_be_a_list and ",000" not in typed):
                token, done = token._replace(text=digits, end=groups.end()), groups.end()
        elif token.kind == "open":
            is_in_a_list.append(is_in_a_list[-1] or token.text != "group" or before.kind == "script")
        elif token.kind == "close" and len(is_in_a_list) > 1:
            is_in_a_list.pop()
        yield token


def _digits(typed: str, use: CommaUse, is_set_as_a_list: bool) -> str | None:
    is_thousands, is_decimal = bool(_THOUSANDS.fullmatch(typed)), bool(_DECIMAL.fullmatch(typed))
    if is_thousands and (not is_decimal or use == "thousands"):
        return re.sub("[, ]", "", typed)
    if is_decimal and (use == "decimal" or not (is_thousands or is_set_as_a_list)):
        return typed.replace(" ", "").replace(",", ".")
    return None


def _without_percent_signs(tokens: list[Token]) -> list[Token]:
    r"""`75\%` is 0.75, but only a unit where the 100 is written out: `\frac34 \times 100 = 75\%`."""
    result: list[Token] = []
    is_scaled = False
    for (depth, token), after in zip(with_depths(tokens), [*tokens[1:], None], strict=False):
        is_remainder = after is not None and after.kind in ("number", "letter", "open")
        if token.text != r"\%" or is_remainder or not result or result[-1].kind != "number":
            is_factor = bool(result and result[-1].kind == "times" and result[-1].text != "/") or (
                after is not None and (after.kind in ("open", "command") or after.text in ("cdot", "times"))
            )
            is_scaled |= token.text == "100" and is_factor and not (depth or after and after.text == r"\%")
            result.append(token)
            continue
        number = result.pop()
        is_a_unit = is_scaled and result[-1].kind == "relation"
        digits = number.text if is_a_unit else f"{Decimal(number.text).scaleb(-2):f}"
        result.append(number._replace(text=digits, end=token.end))
    return result
