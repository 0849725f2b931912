"""What must be so of any document, tried on seeded random ones."""

import random
import re
from itertools import product

import pytest

from derive import differentiate
from verify import check_text
from verify.notes.judging.verdict import Grounds, verdict

FORMS = [
    r"\sin(@)",
    r"\exp(@)",
    r"\tanh(@)",
    r"\log(1 + (@)^2)",
    "(@)^3",
    "(@ + a) (@)",
    r"\frac{@}{2 + x^2}",
]
UNRELATED = [r"u = \cos q", "r + r = 2 r", r"G = \sum_m c_m^2", r"\frac{du}{dq} = -\sin q", "2 + 3 = 5"]
SLIPPED = [
    r"f = a \log(1 + b x)",
    r"\frac{\partial f}{\partial x} = \frac{a b}{1 - b x}",
    r"\frac{\partial f}{\partial a} = \log(1 + b x)",
    r"(a + b)^2 = a^2 + a b + b a + b^2 = a^2 - 2 a b + b^2",
]


def check(lines):
    return check_text("\n\n".join(f"$${line}$$" for line in lines))


def wrong(lines):
    return [finding.latex for finding in check(lines) if finding.verdict == "wrong"]


def random_formula(generator, depth):
    if depth == 0:
        return generator.choice(["x", "a x", "x + b"])
    return re.sub("@", lambda _: random_formula(generator, depth - 1), generator.choice(FORMS))


@pytest.mark.parametrize("seed", range(8))
def test_what_derive_prints_holds_and_no_false_mutant_does(seed):
    generator = random.Random(seed)
    definition = f"L = {random_formula(generator, 2)}"
    printed = differentiate(definition, wrt="x")
    left, right = printed.latex().split(" = ", 1)
    assert check([definition, f"{left} = {right}"])[-1].verdict == "holds"
    for mutant in (rf"-\left({right}\right)", rf"2 \left({right}\right)", f"{right} + x"):
        assert check([definition, f"{left} = {mutant}"])[-1].verdict == "wrong", mutant


@pytest.mark.parametrize("seed", range(4))
def test_renaming_changes_no_wrong(seed):
    letters = random.Random(seed).sample(["c", "u", "v", "w", "z", r"\alpha", r"\beta"], 3)
    names = dict(zip("abx", letters, strict=True))

    def renamed(text):
        return re.sub(r"\b[abx]\b", lambda match: names[match[0]], text)

    assert len(wrong(SLIPPED)) == 2
    assert wrong(map(renamed, SLIPPED)) == [renamed(latex) for latex in wrong(SLIPPED)]


@pytest.mark.parametrize("seed", range(4))
def test_padding_changes_no_wrong(seed):
    generator = random.Random(seed)
    padded = [line for own in SLIPPED for line in (own, *generator.choices(UNRELATED, k=6))]
    assert wrong(padded) == wrong(SLIPPED)


def test_only_an_unexcused_difference_is_wrong_and_only_agreement_holds():
    roles = ("link", "derivative", "arithmetic", "solution", "lone", "naming")
    outcomes = ("agrees", "agrees if", "differs", "unread")
    for fields in product(roles, outcomes, *[(False, True)] * 3):
        evidence = Grounds(*fields)
        assert (verdict(evidence) == "holds") == (evidence.outcome == "agrees")
        if verdict(evidence) == "wrong":
            assert evidence.outcome == "differs"
            assert not evidence.is_excused
            assert evidence.is_understood or evidence.is_near_miss
