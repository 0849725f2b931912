from derive.document import Calculation, Document, Equations, MathRow, Paragraph, Table, to_text


def test_a_chain_lines_up_its_signs_and_reasons():
    chain = Calculation(
        r"\hat{y}_i", [MathRow("a + b", "first"), MathRow("c", "second"), MathRow("0.5", relation=r"\approx")]
    )
    assert to_text(Document("", [chain])).splitlines() == [
        "    ŷᵢ = a + b   [first]",
        "       = c       [second]",
        "       ≈ 0.5",
    ]


def test_finer_steps_only_on_request(document):
    assert "derivative of an entry" not in to_text(document)
    assert "derivative of an entry" in to_text(document, finer=True)


def test_lines_keep_to_the_width(long_formulas):
    blocks = [Calculation("L", [MathRow(latex, "some rule or other")]) for latex in long_formulas]
    text = to_text(Document("", [*blocks, Equations(long_formulas), Paragraph("word " * 50)]), width=60)
    assert max(map(len, text.splitlines())) <= 60
    assert "\\" not in text


def test_columns_line_up_past_wide_characters():
    table = Table(["name", "n"], [["손실", "1"], ["x", "10"]], align="lr")
    assert to_text(Document("", [table])).splitlines()[2:] == ["손실   1", "x     10"]


def test_no_escape_sequence_reaches_the_terminal():
    assert "\x1b" not in to_text(Document("\x1b[2J", [Paragraph("\x1b[31m"), Equations(["\x1b"])]))
