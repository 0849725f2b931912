"""What stands in a formula and is no math: words, remarks in brackets, and the numbers of equations.

Taking one for a factor raises a false alarm, and dropping a factor proves false things. What could be either
stays, in a form that makes its step unchecked.
"""

import re

from derive.syntax import Token
from derive.syntax.statement_ends import OPERATORS, with_depths

_CONSEQUENCES = "and so then thus hence therefore gives giving yields implies or i.e. donc et und also luego"
_REASONS = "if iff for where when whenever with let since because as by from via using given while unless"
# These may also name a quantity, so they count only where a remark would start.
_OPENING_WORDS = (
    "use recall note see now here but provided si pour avec car mit wobei wenn weil con para donde"
)
_CONNECTIVES = frozenset(f"{_CONSEQUENCES} {_REASONS}".split())
_ONLY_SPACING = re.compile(r"(?:\\q?quad|\\[,;:! ]|[\s~.,;:。，、：；])*")
_IDEOGRAPHS = "\u2e80"  # from here on, one letter may be a word

_LABEL = re.compile(
    r"""[(\[（]\s*(?:
        (?P<number>[1-9]\d?(?:\.\d+)?)
      | (?:[A-Z]\.)?\d+(?:[.-]\d+)*[a-z]?'* | [ivx]{1,4} | [IVX]{1,4} | (?P<letter>[a-e])
      | (?P<sign>(?:(?:[*∗†]|\\(?:ast|star|dagger|ddagger|bigstar|\#|(?:heart|spade|club|diamond)suit))\s*)+)
      | [Ee]qn?\.?\s*[\d.]+
    )\s*(?:\\right|\\[bB]igg?r?)?\s*[)\]）]""",
    re.VERBOSE,
)
_TYPED_SPACE = re.compile(r"\\[ ;:]|~|\\(?:en)?space")
_SPACE = re.compile(r"\\[ ;:]|~|\\(?:en)?space|\xa0|  ")
_LAYOUT = ("gap", "cell", "row")


def is_consequence(words: Token) -> bool:
    return words.text.lower().strip(" ,") in _CONSEQUENCES.split()


def is_words(token: Token, before: Token | None, after: Token | None) -> bool:
    r"""Whether text is a remark, and not a name as in `\text{total loss} = a + b` or a unit."""
    word = token.text.lower()
    is_first = before is None or before.kind == "break"
    if word in _CONNECTIVES:
        return True
    if token.kind == "word" and word.isascii():
        is_name = after is not None and (after.kind in (*OPERATORS, "script") or after[:2] == ("open", "("))
        is_verb = word.endswith("ing") and before is not None
        return is_first and not is_name and (is_verb or word in _OPENING_WORDS.split())
    is_operand = before is not None and before.kind in OPERATORS
    is_subject = is_first and after is not None and after.kind in OPERATORS and after.text != "-"
    is_inside = after is not None and (after.kind in ("times", "script") or after.text == "+")
    return not (is_operand or is_subject or is_inside)


def without_remarks(tokens: list[Token], source: str) -> list[Token]:
    """Letters of other scripts are words, and a bracket that holds words is a remark."""
    kept: list[Token] = []
    opened: list[int] = []
    has_words = False  # the outermost open bracket, directly
    tokens = _with_foreign_words(tokens)
    for place, token in enumerate(tokens):
        before = kept[-1] if kept else None
        after = next((each for each in tokens[place + 1 : place + 4] if each[:2] != ("break", "cell")), None)
        if token.kind == "text" and _ONLY_SPACING.fullmatch(token.text):
            continue
        if token.kind == "text" and not any(map(str.isalnum, token.text)):
            token = token._replace(kind="unknown")
        elif token.kind == "text" and not opened and _may_be_a_factor(before, token, after, source):
            token = token._replace(kind="doubtful")
        if len(opened) == 1 and before and before.kind != "script":
            has_words |= token.kind == "text" or (token.kind == "word" and _starts_a_remark(token))
        kept.append(token)
        if token.kind == "open":
            opened.append(len(kept) - 1)
        elif token.kind == "close":
            start = opened.pop()
            if has_words and not opened and _is_remark(kept, start, after, source):
                kept[start:] = [token._replace(kind="break", text="gap")]
            has_words &= bool(opened)
    return kept


def with_doubtful_joints(tokens: list[Token], source: str) -> list[Token]:
    r"""Mark what may start another formula after small spaces, as in `= 2x \ \ x > 0`, and ratios."""
    result = list(tokens)
    outside = [place for place, (depth, _) in enumerate(with_depths(tokens)) if depth == 0]
    relation: Token | None = None
    joint: tuple[int, int] | None = None  # the place after the last spaces in this member, and their number
    for place in outside:
        before, token, after = tokens[place - 1], tokens[place], tokens[place + 1 : place + 2]
        if token[:2] == ("relation", ":") and relation and after and before.kind == after[0].kind == "number":
            result[place] = token._replace(kind="doubtful", text=f":{after[0].text}")
        elif token.kind in ("relation", "break", "punctuation", "text", "word") and token.text != "mid":
            if (
                joint
                and token.kind == "relation"
                and (joint[1] > 1 or (token.text != "=" and joint[0] == place - 1))
            ):
                result[joint[0]] = tokens[joint[0]]._replace(kind="doubtful")
            relation, joint = token if token.kind == "relation" else None, None
        elif (
            relation and before.kind in ("letter", "number", "close") and token.kind in ("letter", "command")
        ):
            spaces = len(_TYPED_SPACE.findall(source, before.end, token.start))
            joint = (place, spaces) if spaces else joint
    return result


def _starts_a_remark(token: Token) -> bool:
    first = re.match(r"[\w.]*", token.text.lower())
    return not token.text.isascii() or not first or not first[0] or first[0] in _CONNECTIVES


def _may_be_a_factor(before: Token | None, text: Token, after: Token | None, source: str) -> bool:
    r"""`\theta_2 \text{body mass}`, which is printed with no space between the two."""
    if before is None or before.kind not in ("letter", "number", "close"):
        return False
    if text.end - text.start == 1:  # one bare letter of another script, as a wrong encoding makes of `·x`
        return before.end == text.start and (after is None or after.kind != "text")
    if _starts_a_remark(text):
        return False
    if after is not None and after.kind == "relation":
        return True
    return not re.search(r"\{[\s~]|\\[ ;:,]|~|\n|[.:,]\s*\}", source[before.end : text.end])


def _is_remark(tokens: list[Token], start: int, after: Token | None, source: str) -> bool:
    r"""Not `2 \cdot (\text{net gain})`, `(\text{net gain}) + 1` or `P(\text{it rains})`."""
    before, opening = tokens[start - 1] if start else None, tokens[start]
    if after is not None and (after.kind in ("times", "script", "sign") or after[:2] == ("open", "group")):
        return False
    if before is None or before.kind == "break":
        previous, layout = _neighbour(tokens, start, -1)
        is_first = previous is None or "row" in layout
        is_side = after is not None and after.kind == "relation" and (is_first or opening.text == "group")
        holds_equation = opening.text == "group" and any(token.kind == "relation" for token in tokens[start:])
        return opening.text in ("(", "[", "group") and not is_side and not holds_equation
    if opening.text != "(" or before.kind in (*OPERATORS, "script", "function"):
        return False
    is_call = source[before.end : opening.start] in ("", r"\left") and (
        before.kind in ("letter", "word") or not _starts_a_remark(tokens[start + 1])
    )
    return not is_call and (after is None or after.kind in ("break", "punctuation", "text", "relation"))


def _with_foreign_words(tokens: list[Token]) -> list[Token]:
    """A single letter such as ħ or é is no word: it stays unknown."""
    result: list[Token] = []
    for token in tokens:
        if token.kind == "unknown" and token.text.isalpha():
            last = result[-1] if result else None
            if (
                last
                and last.end == token.start
                and last.kind in ("unknown", "text")
                and last.text[-1].isalpha()
            ):
                token = Token("text", result.pop().text[:50] + token.text, last.start, token.end)
            elif token.text >= _IDEOGRAPHS:
                token = token._replace(kind="text")
        result.append(token)
    return result


def without_labels(tokens: list[Token], source: str) -> list[Token]:
    """Take out `(3.14)` and `(*)` at either end of a row. One that may be a factor is marked "doubtful"."""
    outside = [place for place, (depth, _) in enumerate(with_depths(tokens)) if depth == 0]
    result = list(tokens)
    dropped: set[int] = set()
    for start, end in zip(outside, outside[1:], strict=False):
        if tokens[start].kind != "open" or end - start > 12:
            continue
        written = source[tokens[start].start : tokens[end].end]
        label = _LABEL.fullmatch(re.sub(r"^\{\s*(?:\\left)?(.*?)\s*\}$", r"\1", written))
        if not label:
            continue
        first = start
        while first and tokens[first - 1].text in ("dots", ".", "-") and start - first < 40:
            first -= 1  # a line of dots or dashes that leads to it
        if start - first == 1 and tokens[first].text != "dots":
            first = start
        role = _role(tokens, first, start, end, label, source)
        if role == "label":
            dropped.update(range(first, end))
            result[end] = tokens[end]._replace(kind="break", text="gap")
        elif role == "doubtful":
            result[start + 1] = tokens[start + 1]._replace(kind="doubtful", text=label[0])
    return [token for place, token in enumerate(result) if place not in dropped]


def _role(tokens: list[Token], first: int, start: int, end: int, label: re.Match[str], source: str) -> str:
    before, breaks_before = _neighbour(tokens, first, -1)
    after, breaks_after = _neighbour(tokens, end, 1)
    if before is not None and before.kind in (*OPERATORS, "script", "command", "function", "binder"):
        return "math"
    if after is None or "row" in breaks_after or after.kind in ("punctuation", "text"):
        if before is None:
            return "math"
        spaces = len(_SPACE.findall(source, before.end, tokens[start].start))
        if breaks_before or first < start or before.kind == "punctuation" or label["sign"] or spaces > 1:
            return "label"
        return "doubtful" if spaces and not label["letter"] else "math"
    if before is not None and "row" not in breaks_before:
        return "label" if breaks_before and after.kind == "relation" else "math"
    if after.kind in (*OPERATORS, "script"):
        if label["sign"] or after.kind == "relation" and not label["letter"] and before is None:
            return "doubtful"  # `(1) = ...` stands for that equation's side
        return "label" if after.kind == "relation" and before is not None and not label["letter"] else "math"
    gap = source[tokens[end].end : after.start]
    if breaks_after or _SPACE.search(gap) or label["sign"]:
        return "label"
    is_product = not gap or after.kind in ("open", "number") and after.text != "group" or label["letter"]
    return "math" if is_product or label["number"] == "1" else "doubtful"


def _neighbour(tokens: list[Token], place: int, step: int) -> tuple[Token | None, set[str]]:
    """The nearest token on one side that is no layout, and the layout before it."""
    breaks: set[str] = set()
    while 0 <= (place := place + step) < len(tokens):
        if tokens[place].kind != "break" or tokens[place].text not in _LAYOUT:
            return tokens[place], breaks
        breaks.add(tokens[place].text)
    return None, breaks
