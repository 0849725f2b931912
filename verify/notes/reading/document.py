"""A document as the checker sees it: chains of members, and what the text around them says."""

import re
from bisect import bisect_right
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from derive.errors import FormulaError
from derive.syntax import Token, parse_tokens, tokenize, tree
from verify.notes.reading.clauses import Clause, split_clauses
from verify.notes.reading.formulas import Formula, find_formulas
from verify.notes.reading.macros import Macros
from verify.notes.reading.pages import Page, Source, read_pages
from verify.notes.reading.traced import Traced

_INDEX = r"([a-z])(?:_\{?[a-z]\}?)?"
_CASE = re.compile(
    rf"(?<![a-zA-Z\\_^]){_INDEX} *(?:(==?)|≠|!=|<>|\\neq?\b|\\not *=) *"
    rf"\{{?{_INDEX}(?![a-zA-Z(^_]| *[-+*/\\]\w)"
)
_NO_CASE = re.compile(
    r"_\s*\{(?:[^{}]|\{[^{}]*\})*\}"  # a subscript
    r"|\\begin\{cases\}.*?(?:\\end\{cases\}|\Z)"
    r"|(?:1\}?|\{I\})(?:\\left)?(?:\\\{|[(\[]) *[a-z] *==? *[a-z]",  # an indicator
    re.DOTALL,
)
_TRUE_CLASS = re.compile(r"(?<![a-zA-Z])[a-zA-Z]_\{?[a-z,\d]+\}?\$? *= *[01](?![\d.]\d| *[-+/])")
_HEADING = re.compile(r"^#{1,6} |\\(?:chapter|(?:sub)*section)\b", re.MULTILINE)
_DIRECTIVE = re.compile(r"(?:<!--|%)\s*gradsteps:\s*(ignore|assume)\b([^\n]*?)(?:-->|$)", re.MULTILINE)


@dataclass(frozen=True, eq=False)
class Member:
    """One side of a relation."""

    node: tree.Node | None
    problem: str  # why there is no node
    latex: str
    relation: str  # the one before it
    source: Source
    offset: int
    row: int  # its first and last line, counted through the whole document
    last_row: int
    repairs: tuple[str, ...] = ()


@dataclass(eq=False)
class Chain:
    members: list[Member]
    displayed: bool
    assumed: bool = False  # stated in a comment, as something to take for granted


class Case(NamedTuple):
    """`i = j` or `i ≠ j`, stated somewhere in math or in plain text."""

    row: int
    letters: frozenset[str]
    equal: bool


@dataclass
class Document:
    pages: list[tuple[Page, Traced, list[Formula]]] = field(default_factory=list)  # each with macros expanded
    chains: list[Chain] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)
    headings: list[int] = field(default_factory=list)  # rows, as are the next two
    one_hot_entries: list[int] = field(default_factory=list)  # where something like `y_j = 1` stands
    ignored: set[int] = field(default_factory=set)

    @property
    def files(self) -> set[Path]:
        return {path.resolve() for path in {page.source.path for page, _, _ in self.pages}}

    def heading_before(self, row: int) -> int:
        place = bisect_right(self.headings, row)
        return self.headings[place - 1] if place else 0


def read_document(path: Path) -> Document:
    document, macros = Document(), Macros()
    first_row = 0
    for page in read_pages(path):
        if page.content.text:
            first_row = _PageReader(document, page, macros.expand(page.content), first_row).read()
    document.cases.sort(key=lambda case: case.row)
    return document


class _PageReader:
    def __init__(self, document: Document, page: Page, content: Traced, first_row: int) -> None:
        self.document, self.page, self.content = document, page, content
        self.shift = first_row - page.source.locate(page.content.origins[0])[0]

    def row(self, offset: int) -> int:
        return self.page.source.locate(offset)[0] + self.shift

    def read(self) -> int:
        """Add the page to the document, and return the row at which the next page starts."""
        document, origins = self.document, self.content.origins
        text = self.content.text.replace("\N{NO-BREAK SPACE}", " ")
        formulas = list(find_formulas(self.content, self.page.is_tex))
        document.pages.append((self.page, self.content, formulas))
        span = self.page.content.origins[0], self.page.content.origins[-1] + 1
        directives = list(_DIRECTIVE.finditer(self.page.source.text, *span))[::-1]
        for formula in formulas:
            last = origins[formula.end - 1]
            while directives and self.row(directives[-1].start()) <= self.row(last):
                self.obey(
                    directives.pop(), range(self.row(origins[formula.start]), self.row(last) + 1), formula
                )
            self.add(formula)
        for directive in reversed(directives):
            self.obey(directive, range(0), None)
        outside_sums = _NO_CASE.sub(
            lambda match: match[0] if len(match[0]) < 5 else " " * len(match[0]), text
        )
        for match in _CASE.finditer(outside_sums):
            document.cases.append(
                Case(self.row(origins[match.start()]), frozenset(match.group(1, 3)), bool(match[2]))
            )
        document.headings += [self.row(origins[match.start()]) for match in _HEADING.finditer(text)]
        document.one_hot_entries += [self.row(origins[match.start()]) for match in _TRUE_CLASS.finditer(text)]
        return self.row(span[1]) + 2

    def obey(self, directive: re.Match[str], next_rows: range, formula: Formula | None) -> None:
        row = self.row(directive.start())
        if directive[1] == "assume":
            content = Traced(directive[2], range(*directive.span(2)))
            self.add(Formula(content, 0, 0, displayed=False, repairs=()), assumed=True)
        elif self.page.source.text[: directive.start()][-200:].rpartition("\n")[2].strip():
            self.document.ignored.add(row)
        else:
            self.document.ignored.update(range(row, next_rows.stop))

    def add(self, formula: Formula, assumed: bool = False) -> None:
        content, chains = formula.content, self.document.chains
        try:
            clauses = split_clauses(tokenize(content.text))
        except FormulaError as error:
            whole = self.member(formula, [], Token("relation", "=", 0, 1), error.reason)
            chains.append(Chain([whole, whole], formula.displayed))
            return
        for place, clause in enumerate(clauses):
            members = self.members(formula, clause)
            earlier = next((chain for chain in chains[:-30:-1] if chain.displayed), None)
            if earlier and formula.displayed and place == 0 and len(members) > 1 and not members[0].latex:
                earlier.members += members[1:]
                continue
            if len(members) == 2 and members[1].relation == "in":
                chains += [
                    Chain([self.member(formula, name, None), members[1]], False) for name in clause.listed
                ]
            if len(members) > 1 or (formula.displayed and len(clauses) == 1):
                chains.append(Chain(members, formula.displayed and not _is_remark(members, place), assumed))

    def members(self, formula: Formula, clause: Clause) -> list[Member]:
        return [self.member(formula, tokens, relation) for relation, tokens in clause.members()]

    def member(
        self, formula: Formula, tokens: list[Token], relation: Token | None, problem: str = ""
    ) -> Member:
        content, node = formula.content, None
        try:
            if any(token.kind == "unknown" and token.text in "()" for token in tokens):
                raise FormulaError("its brackets do not match")
            if tokens:
                node = parse_tokens(tokens, content.text)
        except FormulaError as error:
            problem = error.reason
        edges = tokens or [relation or Token("end", "", 0, 1)]
        start, end = edges[0].start, edges[-1].end
        first, last = content.origins[start], max(content.origins[start:end])
        return Member(
            node=node,
            problem=problem or ("" if tokens else "one side is missing"),
            latex=_latex(content.text, tokens),
            relation=relation.text if relation else "",
            source=self.page.source,
            offset=first,
            row=self.row(first),
            last_row=self.row(last),
            repairs=tuple(remark for offset, remark in formula.repairs if first <= offset <= last),
        )


def _is_remark(members: list[Member], place: int) -> bool:
    """A clause such as `y_j = 1` or `i < n` after an equation is an aside, as if it stood in the
    running text."""
    return (
        place > 0
        and len(members) == 2
        and (members[1].relation != "=" or len(members[1].latex) == 1 and len(members[0].latex) < 8)
    )


def _latex(text: str, tokens: list[Token]) -> str:
    """The tokens as they were typed, on one line, without the layout and remarks between them."""
    if not tokens:
        return ""
    start = tokens[0].start
    if size := re.search(r"\\(?:left\.?|[bB]igg?l?)\s*$", text[max(start - 10, 0) : start]):
        start -= len(size[0])
    latex = text[start : tokens[-1].end]
    if "\\begin" not in latex:
        latex = re.sub(r"\\\\|&|\\(?:notag|nonumber|q?quad)\b|\\label\{[^{}]*\}", " ", latex)
    return " ".join(latex.split())
