"""Whole documents: right ones raise no alarm, and a slip planted in them is found."""

import random
import re
from pathlib import Path

import pytest

from verify import check_notes

SAMPLES = sorted(Path(__file__).with_name("samples").iterdir())
REPORTS = sorted((Path(__file__).parents[3] / "reports").glob("*.tex"))
# The checker does not follow every step of these, but must find nothing wrong.
PARTLY_READ = {"embeddings.tex", "logistic.md", "softmax.md"}


@pytest.mark.parametrize("path", SAMPLES + REPORTS, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_right_documents_are_fully_checked(path):
    findings = check_notes(path)
    faults = ("wrong",) if path.name in PARTLY_READ else ("wrong", "unchecked")
    assert [str(finding) for finding in findings if finding.verdict in faults] == []
    assert any(finding.verdict == "holds" for finding in findings)


def test_flipped_signs_are_found_on_their_line(check):
    generator, found, planted = random.Random(0), 0, 0
    for path in SAMPLES:
        lines = path.read_text(encoding="utf-8").split("\n")
        findings = check_notes(path)
        alone = [f for f in findings if f.verdict == "holds" and sum(g.line == f.line for g in findings) == 1]
        signs = [
            (f.line, m.start())
            for f in alone
            for m in re.finditer(" - ", f.source_line)
            if m.start() > f.column
        ]
        for line, place in generator.sample(signs, min(2, len(signs))):
            changed = lines[line - 1][:place] + " + " + lines[line - 1][place + 3 :]
            findings = check("\n".join([*lines[: line - 1], changed, *lines[line:]]), path.name)
            wrong = [finding.line for finding in findings if finding.verdict == "wrong"]
            assert wrong in ([], [line]), changed
            assert not any(finding.proved for finding in findings if finding.line == line), changed
            found, planted = found + len(wrong), planted + 1
    assert planted >= 8
    assert found >= 0.75 * planted


def test_random_formulas_never_raise(check):
    atoms = [
        r"x",
        r"x_i",
        r"W",
        r"W_{ij}",
        r"y^{(i)}",
        r"a^{[l-1]}",
        r"\delta_{ij}",
        r"0",
        r"2",
        r"0.25",
        r"N",
        r"I",
        r"\mathbf{1}",
        r"e_i",
        r"p_{y_i}",
        r"L",
        r"z_1",
        r"[1,2]",
        r"\dots",
    ]
    forms = [
        r"@ + @",
        "@ - @",
        "@ @",
        r"@ \odot @",
        "(@)^T",
        "(@)^{@}",
        "(@)_j",
        "(@)'",
        "|@|",
        "f(@)",
        "f'(@)",
    ]
    forms += [
        r"\frac{@}{@}",
        r"\frac{\partial @}{\partial @}",
        r"\nabla_{@} @",
        r"\sum_i @",
        r"\sum @",
        r"\log @",
    ]
    forms += [r"\max(@, @)", r"\operatorname{softmax}(@)", "[@, @]", r"1[@ = @]", r"\operatorname{tr}(@)"]
    generator = random.Random(0)

    def formula(depth):
        if depth == 0 or generator.random() < 0.3:
            return generator.choice(atoms)
        return re.sub("@", lambda _: formula(depth - 1), generator.choice(forms))

    for _ in range(12):
        lines = [f"$${formula(generator.randint(0, 2))} = {formula(2)}$$" for _ in range(8)]
        assert len(check("\n".join(lines))) >= 6


SCAN = [r"h_t = \tanh(W h_{t-1})", r"W \in \mathbb{R}^{n \times n}"]
SHARES = [r"g_{nk} = \frac{w_k x_n}{\sum_l w_l}", r"g_n = \frac{x_n}{\mathbf{1}^\top w} w"]


@pytest.mark.parametrize(
    ("lines", "slip"),
    [
        ([*SCAN, r"\frac{\partial h_{t+1,k}}{\partial h_{ti}} = W_{ki} (1 - h_{t+1,k}^2)"], "W_{ki}"),
        (["u_{ij} = P_{ij} (a_i - b_j)", r"\frac{\partial u_{ij}}{\partial a_i} = 1 P_{ij}"], "1 P"),
        ([*SHARES, r"\sum_j g_{nj} = 1 x_n"], "1 x"),
        (
            [
                "r = x^2",
                r"\left.\frac{\partial x r}{\partial x}\right|_r = \frac{\partial}{\partial x} (x r) = 1 r",
            ],
            "1 r",
        ),
    ],
)
def test_steps_as_a_derivation_prints_them(equations, lines, slip):
    assert equations(*lines)[-1].verdict == "holds"
    assert equations(*lines[:-1], lines[-1].replace(slip, f"2 \\cdot {slip}"))[-1].verdict != "holds"
