"""Where a long formula may break: between terms, failing that inside brackets or between factors."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from derive.document.widths import math_width
from derive.syntax.vocabulary import FUNCTIONS

_LEXEME = re.compile(
    r"\\(?:left|right|[bB]igg?[lr])(?![a-zA-Z])\s*(?:\\[a-zA-Z]+|\\.|.)|\\[a-zA-Z]+|\\.|.", re.DOTALL
)
# TeX cannot break inside what these enclose, unless it is rewritten.
_GROUP_START = re.compile(r"\{|\\begin$|\\left(?![a-zA-Z])")
_GROUP_END = re.compile(r"\}|\\end$|\\right(?![a-zA-Z])")
_BRACKET_START = re.compile(r"[(\[]|\\\{|\\[bB]igg?l")
_BRACKET_END = re.compile(r"[)\]]|\\\}|\\[bB]igg?r")
_RELATIONS = {"=", "<", ">", r"\approx", r"\neq", r"\ne", r"\leq", r"\le", r"\geq", r"\ge", r"\in"}
_TIMES = {r"\cdot", r"\times", r"\odot", r"\oslash", r"\otimes", "/"}
_GAPS = {r"\quad", r"\qquad"}
_NO_OPERAND = {"+", "-", ",", "^", "_", *_RELATIONS, *_TIMES, *_GAPS}
_AWAITS_OPERAND = re.compile(
    rf"\\({FUNCTIONS.replace(' ', '|')}|sum|prod|partial|nabla|frac\{{\\partial\}})(?![a-zA-Z])"
)
_ROOMY = 0.6  # of a line: a bracket wider than this is opened, and a line may end early once this full


class Stretch(NamedTuple):
    """A part of a formula that is valid LaTeX alone. A line that starts with it starts with `lead`."""

    latex: str
    lead: str = ""
    cost: int = 0  # of a break before it


def break_lines(latex: str, width: float, measure: Callable[[str], float] = math_width) -> list[str]:
    """The formula in lines of at most `width`, as far as that can be done."""
    lines: list[str] = []
    parts = split(latex, width, width, measure)
    widths = [measure("{}" + part.latex) for part in parts]
    start = 0
    while start < len(parts):
        stop, used, choices = start + 1, widths[start] + measure(parts[start].lead), []
        while stop < len(parts):
            if used >= _ROOMY * width:
                choices.append(stop)
            used += widths[stop]
            if used > width:
                stop = min(reversed(choices), key=lambda place: parts[place].cost, default=stop)
                break
            stop += 1
        lines.append(parts[start].lead + _joined(parts[start:stop]))
        start = stop
    return lines


def split(
    latex: str, width: float, line: float, measure: Callable[[str], float] = math_width
) -> list[Stretch]:
    """The formula in pieces, split only as finely as is needed for each to fit in `width`.

    A fraction or root that is wider than a whole `line` is rewritten with brackets.
    """

    # `beside` is the room kept for the signs and brackets that may come to stand on a piece's line.
    def of_sum(latex: str, cost: int, beside: float) -> list[Stretch]:
        return [piece for term in _terms(latex) for piece in of_term(term, cost, min(beside, width / 2))]

    def of_term(term: str, cost: int, beside: float) -> list[Stretch]:
        if measure(term) + beside <= width:
            return [Stretch(term, cost=cost)]
        found: list[Stretch] = []
        for factor in _factors(term):
            first, *rest = of_factor(factor, cost + 1, beside)
            lead = r"\times " if found and _items(factor)[0] not in _NO_OPERAND else ""
            found += [Stretch(first.latex, lead, cost + 2 if found else cost), *rest]
        return found

    def of_factor(factor: str, cost: int, beside: float) -> list[Stretch]:
        items, size = _items(factor), measure(factor) + beside
        if size > line and (flat := _unstacked(items, line, measure)):
            return of_term(flat, cost, beside)
        brackets = {place: pair for place, item in enumerate(items) if (pair := _opened(item))}
        if size <= _ROOMY * width or not brackets:
            return [Stretch(factor)]
        place = max(brackets, key=lambda place: len(items[place]))
        opening, inside, closing = brackets[place]
        head, tail = "".join(items[:place]) + opening, closing + "".join(items[place + 1 :])
        parts = of_sum(inside, cost, beside + max(measure(head), measure(tail)))
        if len(parts) == 1:
            return [Stretch(factor)]
        parts[0] = Stretch(f"{head} {parts[0].latex}")
        parts[-1] = parts[-1]._replace(latex=f"{parts[-1].latex} {tail}")
        return parts

    return [Stretch(latex)] if measure(latex) <= width else of_sum(latex, 0, measure(r"\times"))


def _joined(parts: list[Stretch]) -> str:
    return re.sub(r" +", " ", " ".join(part.latex for part in parts))


def sides(latex: str) -> tuple[str, str]:
    """What stands before the first relation, and the rest. Without a relation, all is the rest."""
    items = _items(latex)
    place = next((place for place, item in enumerate(items) if item in _RELATIONS), 0)
    return "".join(items[:place]).strip(), "".join(items[place:]).strip()


def _items(latex: str) -> list[str]:
    """The lexemes at the top level, with each group or pair of brackets as one item."""
    starts: list[int] = []
    unclosed: list[str] = []
    for match in _LEXEME.finditer(latex):
        lexeme = match[0]
        if not unclosed:
            starts.append(match.start())
        if _GROUP_START.match(lexeme):
            unclosed.append("group")
        elif _BRACKET_START.match(lexeme):
            unclosed.append("bracket")
        elif _BRACKET_END.match(lexeme) and unclosed[-1:] == ["bracket"]:
            unclosed.pop()
        elif _GROUP_END.match(lexeme):
            while unclosed and unclosed.pop() != "group":
                pass
    return [latex[start:end] for start, end in zip(starts, [*starts[1:], len(latex)], strict=False)]


def _terms(latex: str) -> Iterator[str]:
    """Cut before each relation and each binary + or -, and after each gap or comma."""
    term, previous = "", "+"
    for item in _items(latex):
        is_binary = item in ("+", "-") and previous not in _NO_OPERAND
        is_listed = previous in (",", *_GAPS) and item not in _GAPS and not item.isspace()
        if term.strip() and (
            is_binary or is_listed or (item in _RELATIONS and previous not in (":", r"\not"))
        ):
            yield term.lstrip()
            term = ""
        term += item
        previous = previous if item.isspace() else item
    yield term.lstrip()


def _factors(term: str) -> Iterator[str]:
    """Cut at the spaces that stand for multiplication."""
    factor, word = "", ""
    for item in _items(term):
        if not item.isspace():
            word += item
        elif word in _NO_OPERAND or not word or _awaits_operand(word):
            factor, word = f"{factor}{word} ", ""
        else:
            yield factor + word
            factor = word = ""
    if (factor + word).strip():
        yield factor + word


def _awaits_operand(word: str) -> bool:
    r"""True of `\log` and `\sum_k`, but not of `\log(x)`."""
    return bool(_AWAITS_OPERAND.match(word.lstrip("+-"))) and not any(map(_opened, _items(word)))


def _opened(item: str) -> tuple[str, str, str] | None:
    """A pair of brackets as its opening, content and closing, in a size that lets them part."""
    opening, *inside = _LEXEME.findall(item)
    is_bracket = opening.startswith(r"\left") or _BRACKET_START.match(opening)
    if not is_bracket or len(inside) < 2 or r"\middle" in inside:
        return None
    *inside, closing = inside
    if not (closing.startswith(r"\right") or _BRACKET_END.match(closing)):
        return None
    return opening.replace(r"\left", r"\biggl"), "".join(inside), closing.replace(r"\right", r"\biggr")


def _unstacked(items: list[str], width: float, measure: Callable[[str], float]) -> str | None:
    """The factor with its last item, a fraction or a root, rewritten so that it can break."""
    match items:
        case [*head, r"\frac", above, below] if not above.startswith(r"{\partial"):
            top = "" if above == "{1}" else rf" \left({above[1:-1]}\right)"
            if measure(below) < _ROOMY * width:
                flat = rf"\frac{{1}}{below}{top}" if top else None
            else:
                flat = rf"{top} \left({below[1:-1]}\right)^{{-1}}".lstrip()
        case [*head, r"\sqrt", body]:
            flat = rf"\left({body[1:-1]}\right)^{{1/2}}"
        case _:
            return None
    # After a function's name or a slash, the factors would no longer be one argument.
    is_safe = all(item in ("+", "-", *_RELATIONS) or item.isspace() for item in head)
    return flat and "".join(head) + (flat if is_safe else rf"\left({flat}\right)")
