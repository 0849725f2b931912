"""Words around a step which say that it is not meant as an identity."""

import re

from verify.notes.judging.links import Link
from verify.notes.judging.verdict import Role

_LOOSENING = (
    r"approximat|ignor|neglect|dropp|\bdrop\b|omit|up to a|absor[bp]|folded in|(n.t|not) matter"
    r"|bother|leave (\w+ ){0,3}out|опусти|опуска|first.order in|vernachläss|néglig|despre[cz]"
    r"|近似|忽略|省略|吸收|無視|근사|무시|생략|приближ|пренебре|aproxima"
)
_FAULTING = (
    r"incorrect|mistake|\bwrong\b|\btypo\b|errat(a|um)|tempt|(not|n.t) (true|correct|valid)"
    r"|misconception|pitfall|Fehler|falsch|erreur|\bfaux\b|ошибочн|неверно|错误|間違|틀린"
)
_DENYING = re.compile(
    r"\b(no|not|never|but|instead|rather|actually|nicht|sondern|pas|mais)\b|n.t\b|不|而是|아니", re.I
)
_HEDGES = re.compile(rf"{_LOOSENING}|pretend|{_FAULTING}", re.I)
# The sentence goes on after the step, or the next one says what "we have" just done.
_AFTERTHOUGHT = re.compile(
    rf"[\s,.]*((?-i:[(（a-zа-я])|Here|Note|We have|这里|其中|注意|여기)[^.。\n]*({_LOOSENING}|{_FAULTING})",
    re.I,
)
_SUPPOSING = r"if|when|suppose|assum\w+"
_POSING = r"iff|whenever|such that|solve|solving|requires?|satisf\w+|unless|condition|not|define"
_RESTRICTING = (
    r"special case|(single|one) (\w+ )?(example|sample|observation|data point)"
    r"|with an?|without|symmetry|constant|fixed"
)
_TO_THE_STEP = r"[^.\n]*\W*$"
_CONDITION = re.compile(rf"(\b({_SUPPOSING}|{_POSING})\b|假设|若|如果){_TO_THE_STEP}", re.I)
_SPECIAL_CASE = re.compile(rf"(\b({_SUPPOSING}|{_RESTRICTING})\b|假设|若|如果|当|常数){_TO_THE_STEP}", re.I)
# "For the absolute error, ...", but not "For the bias, ..." or "In matrix form, ...".
_OF_THE_SAME = (
    r"all|each|any|every|respect|other|general|summary|total|short|this|that|these|our|matrix|vector|index"
    r"|chain|product|quotient|gradient|derivative|bias|weight|intercept|slope|first|second|last|hidden|output|input"
)
_FRAMING = re.compile(
    rf"(^|[.:\n*] *)(For|In|With|On|Under|(Now c|C)onsider) (the |an? )?"
    rf"(?!the |an? |{_OF_THE_SAME})[\w-]+{_TO_THE_STEP}"
)
_CONTRASTING = (
    r"instead|in place of|variant|swap\w*|whereas|(in|by) contrast|stattdessen|dagegen|hingegen|au lieu"
    r"|contribut\w+|en revanche|en lugar|en cambio|вместо"
)
_ANOTHER_FUNCTION = re.compile(rf"(\b({_CONTRASTING})\b|换成|改用|改为|대신){_TO_THE_STEP}", re.I)
# Anywhere in the section, these change the rules of algebra, or give the letters a property.
_OTHER_ALGEBRA = re.compile(
    r"\bmod(ulo|ular)?\b|binary (add|arith|number)|octal|\bhex(adec|\b)|\bXOR\b|Boolean|finite field|GF\("
    r"|(zero or one|0 or 1)\b.*\b(twice|squar)|\b(is|are) binary|binary (mask|variable|vector)"
    r"|cross product|quaternion|dimensional analysis|natural units|idempotent|roots? of unity|golden ratio",
    re.I,
)
_FEW_WORDS = 120  # characters
_MACHINE_NUMBERS = re.compile(r"overflow|floating|float\d|wraps? around", re.I)


def hedge(link: Link, role: Role, is_slip: bool) -> str:
    """A plain slip is one in a special case too."""
    before, after = link.line.chain.before, link.line.chain.after
    previous = link.context.outline.lines[link.line.number - 1] if link.line.number else None
    if previous and before.strip(" ,") in ("or", "and"):  # the sentence of the formula before goes on
        before = f"{previous.chain.before} {before}"
    # After a new formula, the words that led to it have been taken into account.
    is_after_a_formula = (
        previous
        and previous.chain.before
        and previous.chain.before in before
        and link.context.definitions.by_line[previous]
    )
    is_posed = role in ("lone", "solution") and _CONDITION.search(before[-120:])
    is_notation = role == "lone" and link.line.chain.members[link.place].relation == ":="
    is_hedged = _HEDGES.search(before[-200:]) or _AFTERTHOUGHT.match(after[:200]) or _is_put_right(link)
    if is_posed or is_notation or is_hedged or after.startswith("? N"):  # "...? No."
        return "false as it stands, but the text may not mean it as an identity"
    if (role != "derivative" and link.context.says(_OTHER_ALGEBRA, link.line)) or (
        role == "arithmetic" and link.context.says(_MACHINE_NUMBERS, link.line)
    ):
        return "false of real numbers, but the text may mean another arithmetic"
    if (
        role == "derivative"
        and link.is_first
        and not is_after_a_formula
        and _ANOTHER_FUNCTION.search(before[-160:])
    ):
        return "false by the definitions so far, but the text has changed one in words"
    is_framed = role == "derivative" and link.is_first and _FRAMING.search(before[-160:])
    if not is_slip and role != "arithmetic" and (is_framed or _SPECIAL_CASE.search(before[-120:])):
        return "false in general, but the text may mean a special case"
    return ""


def _is_put_right(link: Link) -> bool:
    """The text denies it, and goes on to give the same left side another formula."""
    line = link.line
    following = link.context.outline.lines[line.number + 1 :][:1]
    is_repeated = any(own.nodes[0] == line.nodes[0] and own.section == line.section for own in following)
    return is_repeated and len(line.chain.after) < _FEW_WORDS and bool(_DENYING.search(line.chain.after))
