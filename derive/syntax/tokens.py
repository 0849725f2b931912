"""Text to tokens. Spellings are unified and layout is dropped here, so that the grammar stays small."""

import re
import unicodedata
from collections.abc import Container

from derive.errors import FormulaError
from derive.syntax import vocabulary as known
from derive.syntax.bars import pair_bars
from derive.syntax.script_marks import with_script_marks
from derive.syntax.vocabulary import Token

MAX_LENGTH = 50_000


_BARE_FUNCTIONS = "exp|log|sinh|cosh|tanh|sin|cos|tan|max|min"
_INFORMAL_FUNCTIONS = known.INFORMAL_FUNCTIONS.replace(" ", "|")
_LEXEME = re.compile(
    rf"""
      (?P<skip>   [^\S\n]+ | %[^\n]* | [~\u200b\u2061\u2062\ufeff] | \\(?=\s) | \\(?:left|right)\s*\. )
    | (?P<system> \\left\s*\\(?:\{{|lbrace)\s*(?=\\begin) )
    | (?P<size>   \\(?:left|right|middle|[bB]igg?[lrm]?)(?![a-zA-Z])\s* )
    | (?P<number> \d+(?:\.\d+)?e-\d+(?![_^]) | \d+(?:\.\d+)?e\+?\d+(?![_^\w]) | \d*\.\d+ | \d+ )
    | (?P<row>    \\\\(?:\[\s*-?[\d.]+\s*[a-z]{{2}}\s*\])? )
    | (?P<rm>     \{{\s*\\rm\s+[a-zA-Z]+\s*\}} )
    | (?P<bare>   (?:{_BARE_FUNCTIONS}|ln)(?=\s*[(\[\\{{]|[ \xa0]+\w|_)
                | (?:log|ln)(?=[a-zA-Z](?![a-zA-Z}}]))
                | (?i:{_INFORMAL_FUNCTIONS}|exp|log|tanh)(?=\s*(?:\(|\\left|\\[bB]ig)) )
    | (?P<bars>   \\mid\s*\\mid(?![a-zA-Z]) | \\vert\s*\\vert(?![a-zA-Z]) )
    | (?P<other>  \\not\s*= | \\[a-zA-Z]+ | \\. | \.\.\. | [:!<>=]= | \|\| | \$\$ | (?s:.) )
    """,
    re.VERBOSE | re.ASCII,
)
_NAME = re.compile(r"[^\W\d_](?:[\w-]|\\_)*")
_UPRIGHT_NAME = re.compile(r"[^\W\d_](?:[^\W_]|\\_|\\,)*")
_BARE_TAG = re.compile(r"\s*\w")  # `\tag 6`
_ARGUMENT_START = re.compile(r"\*?\s*(?:\[\w*\])?\{")
_BINDER = r"(?:\\?arg\s*(?:\\[, ])?)?\\?(?:max|min|lim)"
_OPERATOR = re.compile(rf"\s*(?:{_BINDER}|\{{\s*(?:{_BINDER}|\\\w+\*?\{{{_BINDER}\}})\s*\}})")
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_FONT_WORDS = {"DOUBLE-STRUCK": "blackboard", "BOLD": "bold", "SCRIPT": "calligraphic"}


def tokenize(source: str) -> list[Token]:
    """The tokens of `source`. What is not understood becomes an "unknown" token, for the parser to report."""
    check_length(source)
    return pair_bars(with_script_marks(_Tokenizer(source).scan()))


def check_length(source: str) -> None:
    if len(source) > MAX_LENGTH:
        raise FormulaError(f"the formula has {len(source):,} characters; the limit is {MAX_LENGTH:,}")


def with_functions(tokens: list[Token], functions: Container[str]) -> list[Token]:
    r"""Take an unknown command such as `\gelu` as a function, if it is among these."""
    return [
        token._replace(kind="function", text=token.text[1:])
        if token.kind == "unknown" and token.text[1:].lower() in functions
        else token
        for token in tokens
    ]


def matching_braces(source: str) -> dict[int, int]:
    """For the offset of each `{` that is closed, the offset of its `}`."""
    opened, pairs = [], {}
    for match in _BRACE.finditer(source):
        if match[0] == "{":
            opened.append(match.start())
        elif match[0] == "}" and opened:
            pairs[opened.pop()] = match.start()
    return pairs


class _Tokenizer:
    def __init__(self, source: str) -> None:
        self.source, self.braces = source, matching_braces(source)
        self.tokens: list[Token] = []
        self.start = self.position = 0
        self.environments: list[str] = []
        self.stack_end = 0  # where the current \substack ends

    def scan(self) -> list[Token]:
        prefix = ""
        while match := _LEXEME.match(self.source, self.position):
            self.start, self.position = match.span()
            lexeme, group = match[0], match.lastgroup
            if group == "number":
                self.emit("number", lexeme)
            elif group == "row":
                self.emit(*(("punctuation", ",") if self.start < self.stack_end else ("break", "row")))
            elif group == "rm":
                self.emit("word", lexeme[:-1].split()[-1])
            elif group == "bare":
                self.emit("function", lexeme.lower())
            elif group == "bars":
                self.read("||", prefix)
            elif group == "other":
                self.read(lexeme if len(lexeme) == 1 else "".join(lexeme.split()), prefix)
            prefix = "system" if group == "system" else lexeme.strip() if group == "size" else ""
        return self.tokens

    def emit(self, kind: str, text: str) -> None:
        self.tokens.append(Token(kind, text, self.start, self.position))

    def argument(self) -> str | None:
        """Consume a braced argument, if one follows, and return it raw."""
        match = _ARGUMENT_START.match(self.source, self.position)
        if not match or match.end() - 1 not in self.braces:
            return None
        self.position = self.braces[match.end() - 1] + 1
        return self.source[match.end() : self.position - 1]

    def read(self, lexeme: str, prefix: str) -> None:
        if self.source.startswith("{", self.position):
            lexeme = known.SWITCH_AS_COMMAND.get(lexeme, lexeme)
        if lexeme in known.TOKENS:
            kind, text = known.TOKENS[lexeme]
            if kind == "bar" or (prefix and text in ("<", ">") and kind == "relation"):
                side = {"t": "close" if "right" in prefix else "open", "l": "open", "r": "close"}
                kind, text = side.get(prefix[-1:], kind), text.replace(">", "<") if prefix else text
            self.emit("bars" if (kind, lexeme) == ("bar", "||") else kind, text)
        elif lexeme in known.PROSE or lexeme in known.UPRIGHT:
            self.words(lexeme)
        elif lexeme in (r"\begin", r"\end"):
            self.environment(lexeme, prefix == "system")
        elif lexeme in (r"\overset", r"\stackrel", r"\underset"):
            self.stacked(lexeme)
        elif lexeme == r"\substack":
            self.stack_end = self.braces.get(self.source.find("{", self.position), 0)
        elif lexeme in known.IGNORED_WITH_ARGUMENT:
            if self.argument() is None and (bare := _BARE_TAG.match(self.source, self.position)):
                self.position = bare.end() if lexeme == r"\tag" else self.position
        elif lexeme in known.GAPS_WITH_ARGUMENT:
            self.argument()
            self.emit("break", "gap")
        elif len(lexeme) == 1:
            self.character(lexeme)
        elif lexeme not in known.IGNORED:
            self.emit("unknown", lexeme)

    def words(self, command: str) -> None:
        after_command = self.position
        content = self.argument()
        if content is None:
            return  # `\mathrm d`: the letter is read as usual
        content = content.strip()
        if command == r"\textbf" and len(content) == 1:
            self.position = after_command
            self.emit("font", "bold")
        elif (_NAME if command in known.PROSE else _UPRIGHT_NAME).fullmatch(content):
            name = content.replace(r"\_", "_").replace(r"\,", "")
            self.emit("function" if command == r"\operatorname" else "word", name)
        elif command in known.UPRIGHT:
            self.position = after_command  # math in an upright font
        elif content in (",", ".", ";"):
            self.emit("punctuation", content)
        elif content:
            self.emit("text", content)

    def environment(self, command: str, after_brace: bool) -> None:
        name = (self.argument() or "").strip().rstrip("*")
        if command == r"\end":
            role = self.environments.pop() if self.environments else "layout"
        else:
            if name in ("array", "alignat", "alignedat"):
                self.argument()
            previous = next((token for token in reversed(self.tokens) if token.kind != "break"), None)
            bracketed = previous is not None and previous.kind == "open" and previous.text in ("(", "[")
            if after_brace or name in known.CASE_ENVIRONMENTS:
                role = "cases"
            elif name in known.MATRIX_ENVIRONMENTS or (name == "array" and bracketed):
                role = "matrix"
            else:
                role = "layout" if name in known.LAYOUT_ENVIRONMENTS else "unknown"
            self.environments.append(role)
        if role == "layout":
            self.emit("break", "gap")
        elif role == "unknown":
            self.emit("unknown", f"{command}{{{name}}}")
        else:
            side, brackets = "open" if command == r"\begin" else "close", ["|"] * (name == "vmatrix") + [role]
            for bracket in brackets if side == "open" else brackets[::-1]:
                self.emit(side, bracket)

    def stacked(self, command: str) -> None:
        r"""A remark set over or under a relation, as in `\overset{def}{=}`."""
        opening = self.position
        remark = self.argument() or ""
        if command == r"\underset" and (operator := _OPERATOR.match(self.source, self.position)):
            self.emit("function", re.sub(r"\\(?:operatorname|text|math)\w*|[\W_]", "", operator[0]))
            self.emit("script", "_")
            below = tokenize(self.source[opening : self.position])
            self.tokens += [t._replace(start=t.start + opening, end=t.end + opening) for t in below]
            self.position = operator.end()
            return
        if self.source.startswith("=", self.position):
            return
        kind, text = known.TOKENS.get((self.argument() or "").strip(), ("", ""))
        if kind != "relation":
            kind, text = "unknown", command
        self.emit(kind, ":=" if text == "=" and re.search("def|Delta|triangle", remark) else text)

    def character(self, character: str) -> None:
        """A letter, or a Unicode character that stands for several tokens, such as ŷ, ², ᵢ or ℝ."""
        form = unicodedata.decomposition(character).partition(" ")[0]
        plain = unicodedata.normalize("NFKD", character)
        if character.isspace():
            return
        if form in ("<super>", "<sub>"):
            self.small_characters(form)
            return
        marks = plain[1:]
        while unicodedata.combining(self.source[self.position : self.position + 1] or " "):
            marks += self.source[self.position]
            self.position += 1
        if len(marks) > 2 or any(known.TOKENS.get(mark, ("",))[0] != "accent" for mark in marks):
            self.emit("unknown", character)
            return
        for mark in marks:
            self.emit(*known.TOKENS[mark])
        if form == "<font>":
            name = unicodedata.name(character)
            self.emit("font", next((font for word, font in _FONT_WORDS.items() if word in name), ""))
        self.emit(*_plain_character(plain[0]))

    def small_characters(self, form: str) -> None:
        while unicodedata.decomposition(self.source[self.position : self.position + 1] or " ").startswith(
            form
        ):
            self.position += 1
        self.emit("script", "^" if form == "<super>" else "_")
        self.emit("open", "group")
        for part in re.findall(
            r"\d+|.", unicodedata.normalize("NFKD", self.source[self.start : self.position])
        ):
            self.emit(*_plain_character(part))
        self.emit("close", "group")


def _plain_character(character: str) -> tuple[str, str]:
    if character in known.TOKENS:
        return known.TOKENS[character]
    if character.isascii() and character.isalnum():
        return "letter" if character.isalpha() else "number", character
    if greek := re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(character, "")):
        name = greek[2].lower().replace("lamda", "lambda")
        return "letter", name if greek[1] == "SMALL" else name.title()
    return "unknown", character
