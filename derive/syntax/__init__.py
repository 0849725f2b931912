r"""The math reader: text in, a syntax tree with source offsets out. It attaches no meaning.

    parse(text)              one expression or relation, such as `\sum_i y_i = 1`
    parse_statements(text)   several, separated by `;`, `\\`, new lines, `\quad` or commas
    parse_plain(text)        the same from plain text or NumPy, for text that `is_plain`
    read_text(path)          a user's file as text

`derive.syntax.tree` describes the nodes. A reader that must survive one bad formula works a level lower, with
`tokenize` and `parse_tokens`.

Unreadable text raises `FormulaError`, as does text longer than MAX_LENGTH characters or nested deeper than
MAX_DEPTH levels.
"""

from derive.syntax.cursor import MAX_DEPTH
from derive.syntax.files import read_text
from derive.syntax.parser import parse, parse_statements, parse_tokens
from derive.syntax.plain_statements import parse_plain
from derive.syntax.plain_tokens import is_plain
from derive.syntax.tokens import MAX_LENGTH, Token, tokenize, with_functions

__all__ = [
    "MAX_DEPTH",
    "MAX_LENGTH",
    "Token",
    "is_plain",
    "parse",
    "parse_plain",
    "parse_statements",
    "parse_tokens",
    "read_text",
    "tokenize",
    "with_functions",
]
