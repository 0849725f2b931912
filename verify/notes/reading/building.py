"""Build the notes from their pages."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from derive.errors import FormulaError
from derive.syntax import Token, parse_tokens, tokenize
from verify.notes.reading import marks
from verify.notes.reading.clauses import Clause, hidden_equals, split_clauses
from verify.notes.reading.document import Case, Member, MemberChain, Notes, SectionStart
from verify.notes.reading.math_spans import MathSpan, find_formulas
from verify.notes.reading.numerals import CommaUse, comma_use, with_whole_numbers
from verify.notes.reading.pages import Page, PageReader, TypedText
from verify.notes.reading.prose import plain
from verify.notes.reading.tex.macros import is_standard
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
_HEADING = re.compile(rf"{marks.HEADING}(\d)([^{marks.HEADING}{marks.END_OF_HEADING}]{{0,500}})")
_DIRECTIVE = re.compile(
    r"(?:<!--|[%#]|\.\.)\s*gradsteps:\s*(ignore|assume)\b([^\n]*?)(?:-->|$)", re.MULTILINE
)


def read_document(
    source: Path | TypedText, given: Path | TypedText | None = None, macros: Sequence[Path] = ()
) -> Notes:
    """`given` is read first, and `macros` are files that supply only definitions."""
    reader, builder = PageReader(), _Builder()
    for file in macros:
        reader.read_macros(file)
    if given is not None:
        builder.read(reader.read(given), is_given=True)
    builder.read(reader.read(source), is_given=False)
    builder.document.cases.sort(key=lambda case: case.row)
    return builder.document


class _Builder:
    page: Page
    comma_use: CommaUse

    def __init__(self) -> None:
        self.document = Notes()
        self.shift = self.next_row = self.formulas = 0
        self.is_given = False
        self.prose: list[str] = []  # since the last formula that gave a chain
        self.waiting: list[MemberChain] = []  # the chains of that formula

    def row(self, offset: int) -> int:
        return self.page.source.locate(offset)[0] + self.shift

    def read(self, pages: list[Page], is_given: bool) -> None:
        self.is_given = is_given
        self.comma_use = comma_use("\n".join(page.content.text for page in pages))
        for self.page in pages:
            self.shift = self.next_row - self.page.source.locate(self.page.span[0])[0]
            self.read_page()
            self.next_row = self.row(self.page.span[1]) + 2
        self.end_prose([])

    def read_page(self) -> None:
        page, text, origins = self.page, self.page.content.text, self.page.content.origins
        formulas = list(find_formulas(page.content, page.is_tex))
        if not self.is_given:
            self.document.pages.append((page, formulas))
        directives = list(_DIRECTIVE.finditer(page.source.text, *page.span))[::-1]
        done = text.find(r"\begin{document}") if page.is_tex else 0
        if done > 0:
            self.prose.clear()  # the preamble
        for formula in formulas:
            last = self.row(origins[max(formula.end - 1, formula.start)])
            while directives and self.row(directives[-1].start()) <= last:
                self.obey(directives.pop(), last + 1)
            self.prose.append(text[max(done, 0) : formula.start])
            done = max(done, formula.end)
            if formula.problem:
                self.note_unread(origins[formula.start], formula.problem)
            elif chains := self.add(formula):
                self.end_prose(chains)
            else:
                self.prose.append(marks.INLINE + formula.content.text + marks.END)
        self.prose.append(text[max(done, 0) :] + marks.BREAK)
        for directive in reversed(directives):
            self.obey(directive, 0)
        self.note_structure()

    def end_prose(self, chains: list[MemberChain]) -> None:
        words = plain("".join(self.prose))
        for chain in self.waiting:
            chain.after = words
        for chain in chains:
            if chain.formula == self.formulas:
                chain.before = words
        self.prose, self.waiting = [], chains

    def note_unread(self, offset: int, problem: str) -> None:
        if not self.is_given:
            row = self.row(offset)
            self.document.unread.append(Member(None, problem, "", "", self.page.source, offset, row, row))

    def note_structure(self) -> None:
        document, origins = self.document, self.page.content.origins
        text = self.page.content.text.replace("\N{NO-BREAK SPACE}", " ")
        outside_sums = _NO_CASE.sub(
            lambda match: match[0] if len(match[0]) < 5 else " " * len(match[0]), text
        )
        for match in _CASE.finditer(outside_sums):
            document.cases.append(
                Case(self.row(origins[match.start()]), frozenset(match.group(1, 3)), bool(match[2]))
            )
        for match in _HEADING.finditer(text):
            title = plain(match[2]).partition("\n")[0].rstrip("# ")
            document.sections.append(SectionStart(self.row(origins[match.start()]), int(match[1]), title))

    def obey(self, directive: re.Match[str], end_of_next_formula: int) -> None:
        row = self.row(directive.start())
        if directive[1] == "assume":
            content = Traced(directive[2], range(*directive.span(2)))
            self.add(MathSpan(content, 0, 0, displayed=False), assumed=True)
        elif (
            self.page.source.text[max(directive.start() - 200, 0) : directive.start()]
            .rpartition("\n")[2]
            .strip()
        ):
            self.document.ignored.add(row)
        else:
            self.document.ignored.update(range(row, end_of_next_formula))

    def add(self, formula: MathSpan, assumed: bool = False) -> list[MemberChain]:
        """Add a formula's chains, and return those that it made or continued."""
        self.formulas += 1
        content, chains, count = formula.content, self.document.chains, len(self.document.chains)
        continued = []

        def add_chain(members: list[Member], displayed: bool, follows: bool = False) -> None:
            chains.append(MemberChain(members, displayed, assumed, self.is_given, self.formulas, follows))

        try:
            tokens = with_whole_numbers(tokenize(content.text), content.text, self.comma_use)
        except FormulaError as error:
            whole = self.member(formula, [], Token("relation", "=", 0, 1), error.reason)
            add_chain([whole, whole], formula.displayed)
            return chains[count:]
        clauses = split_clauses(tokens, content.text)
        if hidden := hidden_equals(tokens, clauses):
            self.note_unread(
                content.origins[hidden.start], "this `=` stands inside a bracket, a font or a table"
            )
        for place, clause in enumerate(clauses):
            members = self.members(formula, clause)
            if formula.displayed and place == 0 and (earlier := self.continue_chain(members)):
                continued.append(earlier)
                continue
            if len(members) == 2 and members[1].relation == "in":
                for name in clause.listed:
                    add_chain([self.member(formula, name, None), members[1]], False)
            if len(members) > 1 or (formula.displayed and len(clauses) == 1):
                is_aside = clause.is_reason or _is_remark(members, place)
                add_chain(members, formula.displayed and not is_aside, clause.follows)
        return continued + chains[count:]

    def continue_chain(self, members: list[Member]) -> MemberChain | None:
        """Add them to the last displayed chain, if they start with a relation or it has just ended in one."""
        earlier = next((chain for chain in self.document.chains[:-30:-1] if chain.displayed), None)
        if earlier is None or earlier.given != self.is_given:
            return None
        last = earlier.members[-1]
        is_left_open = len(earlier.members) > 1 and not last.latex
        if len(members) > 1 and not members[0].latex:
            earlier.members[len(earlier.members) - is_left_open :] = members[1:]
            return earlier
        # Of two formulas that both end in `=`, each may be an exercise.
        if (
            is_left_open
            and members[-1].latex
            and earlier in self.waiting
            and not plain("".join(self.prose)).strip()
        ):
            earlier.members[-1:] = [replace(members[0], relation=last.relation), *members[1:]]
            return earlier
        return None

    def members(self, formula: MathSpan, clause: Clause) -> list[Member]:
        sides = list(clause.members())
        if any(relation and relation.text == "=" for relation, _ in sides):
            for _, tokens in sides:
                commands = {token.text for token in tokens if token.kind == "unknown"}
                self.document.unknown_macros.update(sorted(filter(_is_unknown_macro, commands)))
        return [self.member(formula, tokens, relation) for relation, tokens in sides]

    def member(
        self, formula: MathSpan, tokens: list[Token], relation: Token | None, problem: str = ""
    ) -> Member:
        content, node = formula.content, None
        try:
            if any(token.kind == "unknown" and token.text in "()" for token in tokens):
                raise FormulaError("its brackets do not match")
            if doubtful := next((token for token in tokens if token.kind == "doubtful"), None):
                raise FormulaError(
                    f"`{doubtful.text}` may be part of the formula, or a label or remark; "
                    r"write a factor with `\cdot`, and set a label apart with `\quad`"
                )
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


def _is_unknown_macro(text: str) -> bool:
    return bool(re.fullmatch(r"\\[a-zA-Z]+", text)) and not is_standard(text)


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
