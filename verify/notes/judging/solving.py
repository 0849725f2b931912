"""Steps that the text says follow from the equation before them: its solution, or another form of it."""

import re
from itertools import islice

from derive.meaning import habits
from derive.meaning.spelling import bare, factors_of, letters_in, written
from derive.meaning.statements import Defining
from derive.syntax import tree
from derive.syntax.tree import Node
from verify.notes.judging.examining import Examination
from verify.notes.judging.links import Link
from verify.notes.scoping.assembling import assemble
from verify.notes.scoping.context import Context, Fact
from verify.notes.scoping.forms import (
    has_derivative,
    is_number,
    is_zero,
    slope_of,
    stems_in,
    unmarked,
    uses_in,
)
from verify.notes.scoping.outline import Line
from verify.notes.scoping.versions import Version
from verify.notes.testing.trial import Trial

_NEARLY = 0.1
_CONCLUDING = re.compile(
    r"\b(therefore|thus|hence|so|solv\w+|rearrang\w+|collect\w*|multipl\w+|divid\w+|implies|equivalently"
    r"|gives|yields|we (get|obtain|find)|daher|somit|donc|por (lo )?tanto|отсюда)\b"
    r"|解得|可得|整理|所以|因此|于是|따라서|정리하면|よって|したがって",
    re.I,
)
# Anything more than algebra on that one equation.
_BRINGING_IN = re.compile(
    r"substitut|replac|plug|insert|using|\buse|since|because|recall|combin|together|with\b|similar|symmetr|swap"
    r"|constrain|subject|lagrang|differentiat|integra|expect|limit|\bsum|averag|normali[sz]|iterat|updat"
    r"|\b(let|set|if|when|for (large|small))\b|代入|带入|约束|대입|제약|代入|подстав",
    re.I,
)
_SLOPE, _ZERO = (
    r"(derivative|gradient|导数|求导|偏导|梯度|미분|производн)",
    r"(\bzero\b|vanish|\b0\b|[为于][零0]|нул)",
)
_SET_TO_ZERO = re.compile(rf"{_SLOPE}[^.。]*{_ZERO}", re.I)
_OPTIMAL = re.compile(
    r"(m(in|ax)imi[sz]er|(m(in|ax)im(um|i[sz]ed)|smallest|largest)( is)? (at|by|for))\W*(is)?\W*$", re.I
)
_CONSTRAINED = re.compile(r"constrain|subject to|s\.t\.|lagrang|multiplier|simplex|约束|제약", re.I)


def note_optimum(line: Line, context: Context) -> None:
    """The equation that the text leaves to words, as in "setting the derivative to zero gives θ* = ..."."""
    left, right, *_ = [*line.nodes, None]
    words = line.chain.before[-200:]
    is_set_to_zero = bool(_SET_TO_ZERO.search(words))
    if not (left and right) or has_derivative(left) or not (is_set_to_zero or _OPTIMAL.search(words)):
        return
    for earlier in islice(context.section_until(line), 1, 3):
        if context.facts and context.facts[-1].line is earlier:
            return
        for version in context.definitions.by_line[earlier][:1]:
            unknown = _unknown(left, right, version)
            if unknown and version.is_general and not context.says(_CONSTRAINED, line):
                slope = slope_of(factors_of(version.left)[0], unknown)
                context.facts.append(Fact(slope, tree.Number("0"), earlier, is_stationary=is_set_to_zero))
                return


def _unknown(left: Node, right: Node, objective: Version) -> Node | None:
    """What the objective is optimised by, if `left` = `right` could say where."""
    if not written(left):
        given = Defining(objective.left, objective.body).parameters or ()
        return given[0] if len(given) == 1 and is_zero(right) and written(given[0]) else None
    is_a_loss = bare(objective.key.stem) in habits.LOSSES and not objective.parameters
    names = stems_in(objective.body if is_a_loss else objective.left) - {objective.key.stem}
    return unmarked(left) if stems_in(unmarked(left)) <= names else None


def claims_to_follow(link: Link, examination: Examination) -> bool:
    """Whether it has the names of the last equation, and nothing but that equation is said to lead to it."""
    context, line = link.context, link.line
    equation = context.facts[-1] if context.facts else None
    trial = next((own for own in examination.asides if own.setting.facts == (equation,)), None)
    if not (equation and trial and link.is_first and context.are_close(equation.line, line, 1)):
        return False
    if trial.arbitrary or trial.choices.doubts or has_derivative(link.left) or has_derivative(link.right):
        return False
    if _sums_over_its_index(link, equation):
        return False
    own, theirs = _inputs(trial)
    is_a_value = link.named is link.left and is_number(link.right) and len(theirs) == 1
    if not own <= theirs or (_may_be_rounded(link, trial) if is_a_value else len(own) < 2):
        return False
    is_marked = line.chain.displayed or unmarked(link.left) != link.left
    if link.named and equation is link.equation and equation.is_stationary and (is_marked or not is_a_value):
        is_an_answer = is_marked and (is_a_value or not (is_number(link.right) or written(link.right)))
        return is_an_answer and not context.is_solved_since(equation, line, stems_in(link.left))
    words = "" if equation.line.chain.formula == line.chain.formula else line.chain.before
    # With no word between them, two equations in numbers may be a system.
    goes_on = link.named and not words.strip(" ,.") and (equation.is_derived or trial.untyped)
    is_concluded = (line.chain.follows or goes_on or _CONCLUDING.search(words)) and not _BRINGING_IN.search(
        words
    )
    is_next = equation.line.number + 1 == line.number and len(words) < 100
    return bool(is_concluded and is_next and own == theirs) and not (
        trial.setting.omits or _implies(link, equation, trial)
    )


def _sums_over_its_index(link: Link, equation: Fact) -> bool:
    """From one equation for each j to a sum over j, authors bring in a total that they know."""

    def summed(*sides: Node) -> set[str]:
        return {name for side in sides for own in tree.binders_in(side) for name in letters_in(own.lower)}

    below = (
        piece for side in (equation.left, equation.right) for use in uses_in(side) for piece in use.below
    )
    is_for_each = any(habits.INDICES & letters_in(piece) for piece in below)
    return is_for_each and bool(summed(link.left, link.right)) and not summed(equation.left, equation.right)


def _may_be_rounded(link: Link, trial: Trial) -> bool:
    """Whether a root is near the value, or the value is a bound such as 0, or there are several unknowns."""
    rows = [*trial.first_rows, *trial.other_rows]
    is_near = any(abs(row.left - row.right) < _NEARLY * abs(row.left) for row in rows)
    return is_near or is_zero(link.right) or bool(trial.formula.sizes)


def _inputs(trial: Trial) -> tuple[set[str], set[str]]:
    """Those of the step, and those of the equation."""
    return trial.inputs_of(trial.left) | trial.inputs_of(trial.right), trial.inputs_of(trial.gaps[0][0])


def _implies(link: Link, equation: Fact, trial: Trial) -> bool:
    """Whether the equation follows from the step, which may have left out a factor or a root."""
    sides: tuple[Node, Node] = equation.left, equation.right
    step = Fact(link.left, link.right, equation.line)
    setting = assemble(link.context, sides, link.line, list(trial.setting.versions), [step])
    return link.examination(*sides).holds_under(setting, [])
