"""What a page says, and in which order."""

import re
import shutil
import subprocess

import pytest

from derive import backward_pass, differentiate
from derive.document import Calculation, Equations, Reference, render, to_tex, to_text, unicode_math
from verify import check_notes

ATTENTION = r"S = Q K^T; P = \operatorname{softmax}(S); O = P V"
BY_ENTRIES = r"P_{ij} = \frac{e^{S_{ij}}}{\sum_k e^{S_{ik}}}; L = \sum_{i,j} G_{ij} P_{ij}"
CENTRED = r"\mu = \frac{1}{D} \sum_{i=1}^D x_i; v = \sum_i (x_i - \mu)^2"
BATCH = r"\mu_d = \frac{1}{m} \sum_{n=1}^m x_{nd}; L = \sum_{n,d} g_{nd} (x_{nd} - \mu_d + b_d)"
SCAN = r"h_t = a h_{t-1} + x_t; L = \sum_t g_t h_t"
RETURNS = r"G_t = r_t + \gamma G_{t+1}; L = \sum_{t=1}^T (G_t - v_t)^2"
LOGISTIC = r"L = \sum_{n=1}^N \log(1 + e^{-y_n w^T x_n}) + \frac{\lambda}{2} \|w\|^2"


@pytest.fixture(scope="module")
def attention():
    return backward_pass(ATTENTION).document()


def words(text):
    return " ".join(text.split())


def test_the_answer_and_the_shapes_come_before_the_steps(attention):
    answer, _ = to_text(attention).split("Steps")
    assert "∂L/∂Q = S̄K" in answer and "Q ∈ ℝ^(n₁ × n₂)" in answer and "P̄ for ∂L/∂P" in answer


def test_a_formula_in_matrices_has_its_index_steps_as_the_finer_ones(attention):
    assert "∂L/∂V = Pᵀ (∂L/∂O)" in to_text(attention) and "δ" not in to_text(attention)
    assert "quotient rule" in to_text(attention, finer=True)


def test_equations_are_numbered_in_order_and_cited_after_they_stand(attention):
    count, cited = 0, 0
    for block in attention.blocks:
        if isinstance(block, Equations):
            assert block.first_number == count + 1
            count += len(block.lines)
        elif isinstance(block, Calculation):
            references = [part for row in block.steps for part in row.reason if isinstance(part, Reference)]
            assert block.number == count + 1 and all(part.number <= count for part in references)
            count, cited = count + 1, cited + len(references)
    assert cited


@pytest.mark.parametrize(
    ("source", "wrt", "said", "unsaid"),
    [
        (BY_ENTRIES, "S", "Only the Pᵢₖ with the same i change with Sᵢⱼ, so we sum over k alone", "cancel"),
        (CENTRED, "mu", "the definition of μ gives Σᵢ₌₁^D xᵢ = Dμ, so the terms cancel", "fold"),
        (r"p_i = e^{z_i}; L = \sum_i y_i \log p_i", "z", "[p cancels]", "multiply"),
        (r"L = g^T \operatorname{softmax}(Q K^T) v", "v", "L = gᵀ softmax(QKᵀ) v", "diag"),
        (SCAN, "x", "∂hₜ₊₁/∂hₜ = (∂/∂hₜ) (ahₜ + xₜ₊₁)", "∂⁺"),
        (SCAN, "a", "(∂/∂a) (a sg(hₜ₋₁) + xₜ) = hₜ₋₁", "∂⁺"),
        (SCAN, "h_0", "h₀ reaches L through h", "|"),
        (r"a = \sigma(z)", "z", "a(1 − a)", "a²"),
        (r"L = \|M \odot (R - X)\|_F^2", "X", "L = ‖M ⊙ (R − X)‖_F²", "(M ⊙ M)"),
        (r"L = d \cdot r \cdot x", "x", "∂L/∂x = d ⋅ r", "dr"),
        (r"f = x^T A x", "x", "f = xᵀ Ax", "xᵀ Aᵀ"),
        (r"f = \operatorname{tr}(A X B X^T)", "X", "f = tr(AXBXᵀ)", "δ"),
        (r"f = \frac{x}{\sqrt{2 \pi \sigma^2}}", "x", "1/√(2πσ²)", "√σ"),
        (r"f = x / \sqrt{\sigma^2}", "x", "1/√(σ²)", "√σ"),
        (r"L = \delta \sum_i x_i^2", "x", "𝟏[i = j]", "δᵢ"),
    ],
)
def test_what_the_page_says(source, wrt, said, unsaid):
    page = words(str(differentiate(source, wrt)))
    assert said in page and unsaid not in page


@pytest.mark.parametrize(
    ("source", "wrt", "expected"),
    [
        (CENTRED, "x", "2(x − μ 𝟏)"),
        (BATCH, "b", "Σₙ₌₁ᵐ gₙ"),
        (BATCH, "x", "gₙ − (1/m) Σₖ₌₁ᵐ gₖ"),
        (BY_ENTRIES, "S", "Pᵢ ⊙ (Gᵢ − (Gᵢᵀ Pᵢ) 𝟏)"),
        (r"y = \sigma(w x + b)", "w", "xy(1 − y)"),
        (LOGISTIC, ["w", "w"], "λ𝐈 + Σₙ₌₁^N yₙ² σ(aₙ)(1 − σ(aₙ)) xₙ xₙᵀ"),
        (r"y = \sin(W x) + V x; L = g^T y", "x", "Wᵀ(g ⊙ cos(Wx)) + Vᵀ g"),
    ],
)
def test_matrix_forms_are_the_usual_ones(source, wrt, expected):
    assert unicode_math(differentiate(source, wrt).matrix_equations()[-1].split(" = ", 1)[1]) == expected


@pytest.mark.parametrize("format", ["md", "tex"])
@pytest.mark.parametrize(
    ("source", "wrt"),
    [
        (LOGISTIC, ["w", "w"]),
        (r"L = \|M \odot (R - U V^T)\|_F^2", "U"),
        (RETURNS, "gamma"),
        (r"L = \sum_i \sqrt{1 + (x_{i+1} - x_i)^2}", "x"),
        (r"L = \sum_i y_i \log \Gamma(x_i)", ["x", "x"]),
    ],
)
def test_a_page_passes_the_notes_checker(source, wrt, format, tmp_path):
    (path := tmp_path / f"page.{format}").write_text(
        render(differentiate(source, wrt).document(), format), "utf-8"
    )
    findings = check_notes(path)
    assert [str(finding) for finding in findings if finding.verdict in ("wrong", "unchecked")] == []
    assert sum(finding.verdict == "holds" for finding in findings) >= 5


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_fragments_fit_one_paper_in_two_columns(attention, tmp_path):
    pages = [attention, differentiate(BY_ENTRIES, "S").document(), differentiate(CENTRED, "x").document()]
    body = "\n".join(to_tex(page, finer=True, fragment=True) for page in pages)
    labels = re.findall(r"\\label\{(.*?)\}", body)
    assert len(set(labels)) == len(labels) and set(re.findall(r"\\eqref\{(.*?)\}", body)) < set(labels)
    preamble = r"\documentclass[twocolumn]{article}\usepackage{amsmath,amssymb}\begin{document}"
    (tmp_path / "paper.tex").write_text(f"{preamble}\n{body}\n\\end{{document}}")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout[-2000:]
