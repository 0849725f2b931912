"""Whether a text is plain text or NumPy, and its tokens."""

import re
import unicodedata
from collections.abc import Iterator

from derive.errors import FormulaError
from derive.syntax.tokens import Token
from derive.syntax.vocabulary import GREEK

_LEXEME = re.compile(
    r"""(?P<skip> [^\S\n]+ | \#[^\n]* | \\\r?\n )
      | (?P<number> \d+(?:_\d{3})+ | (?:\d+\.(?![A-Za-z*/^])\d*|\.?\d+)(?:[eE][-+]?\d+)? )
      | (?P<word> [^\W\d]\w* ) | (?P<mark> \*\* | \.[*/^] | [-+*/<>=!:]= | (?s:.) )""",
    re.VERBOSE,
)
_ONLY_LATEX = re.compile(r"(?<![^\S\n])\\|\\(?!\r?\n)|[{}$&]|\|\||[^\x00-\x7fα-ωΑ-Ω]")
_ONLY_PLAIN = re.compile(
    r"(?<!\^)\*|[@#]|\w ?% ?\d|\d_\d|\.[A-Za-z]|[A-Za-z]\d|_[A-Za-z]{2,}(?![_^])\b|\^-|[A-Za-z]{3}|\w\["
)
TIMES = {"*": "*", ".*": ".*", "/": "./", "./": "./", "@": "@"}


def is_plain(source: str) -> bool:
    """Whether the text is a program's or a keyboard's, and not LaTeX. `x^T A x` is LaTeX."""
    code = re.sub(r"#[^\n]*", "#", source)
    words = re.findall(r"[A-Za-z]+", code)
    return not _ONLY_LATEX.search(code) and bool(_ONLY_PLAIN.search(code) or set(words) & set(GREEK.split()))


def plain_tokens(source: str) -> list[Token]:
    tokens, depth = [], 0
    for match in _LEXEME.finditer(source):
        depth += (match[0] in ("(", "[")) - (match[0] in (")", "]"))
        if match.lastgroup != "skip" and not (match[0] == "\n" and depth > 0):
            text = "".join(map(_spelled_out, match[0])) if match.lastgroup == "word" else match[0]
            text = text.replace("_", "") if match.lastgroup == "number" else text
            tokens.append(Token(str(match.lastgroup), text, *match.span()))
    return [*_with_lines_joined(tokens), Token("end", "", len(source), len(source))]


def _with_lines_joined(tokens: list[Token]) -> Iterator[Token]:
    """A line goes on in the next if an operator stands between them. A minus must be indented to show it."""
    indent = tokens[0].start if tokens else 0
    for before, token, after in zip(
        [*tokens[:1], *tokens], tokens, [*tokens[1:], *tokens[-1:]], strict=False
    ):
        if token.text == "\n":
            is_indented = after.start - token.end > indent
            if (
                {before.text, after.text} & {"+", "=", *TIMES}
                or before.text == "-"
                or (after.text == "-" and is_indented)
            ):
                continue
            indent = after.start - token.end
        yield token


def _spelled_out(character: str) -> str:
    greek = re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(character, ""))
    name = greek[2].lower().replace("lamda", "lambda") if greek else character
    return name.title() if greek and greek[1] == "CAPITAL" else name


def refuse_runs_of_names(tokens: list[Token], source: str) -> None:
    """Beside x and y, an `xy` that nothing defines may be a name or a product that lost its star."""
    pairs = list(zip(tokens, tokens[1:], strict=False))
    words = {token.text for token in tokens if token.kind == "word"}
    known = {token.text for token, after in pairs if after.text in ("=", "(", ".")} | set(GREEK.split())
    for token, _ in pairs:
        if (
            token.kind == "word"
            and len(token.text) > 1
            and token.text not in known
            and set(token.text) <= words
        ):
            product = "*".join(token.text)
            raise FormulaError(
                f"write `{product}` for a product, or rename `{token.text}`", token.start, source
            )
