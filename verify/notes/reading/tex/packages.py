"""Macros that documents use without defining them: those of LaTeX, MathJax, KaTeX and some packages."""

from collections.abc import Callable, Mapping

from derive.syntax.vocabulary import GREEK
from verify.notes.reading import marks
from verify.notes.reading.tex.macros import NO_VALUE, Macro, parameters

Body = str | Callable[..., str]


def _table(*groups: Mapping[str, Body | tuple[str, Body]]) -> dict[str, Macro]:
    """From names, to a body or to xparse's letters for the parameters and a body."""
    table = {}
    for names, entry in (pair for group in groups for pair in group.items()):
        letters, body = entry if isinstance(entry, tuple) else ("", entry)
        for name in names.split():
            table[f"\\{name}"] = Macro(body, parameters(letters) or (), is_default=True)
    return table


def _derivative(d: str) -> tuple[str, Body]:
    r"""As in physics: `\pdv{x}`, `\pdv[n]{f}{x}`, `\pdv{f}{x}{y}`. The derivative package has `{f}{x,y}`."""

    def body(star: str, order: str, function: str, first: str, second: str) -> str:
        power = "" if order == NO_VALUE else "^{#2}"
        if first == NO_VALUE:
            return rf"\frac{{{d}{power}}}{{{d} #3{power}}}"
        if second != NO_VALUE and d != "d":
            return rf"\frac{{{d}^2 #3}}{{{d} #4 {d} #5}}"
        after = "" if second == NO_VALUE else "{#5}"
        if "," in first and "{" not in first and not power:
            variables = first.split(",")
            return rf"\frac{{{d}^{len(variables)} #3}}{{{d} {f' {d} '.join(variables)}}}{after}"
        return rf"\frac{{{d}{power} #3}}{{{d} #4{power}}}{after}"

    return "s o m g g", body


def _differential(order: str, variable: str) -> str:
    return r"\mathrm{d}" + "^{#1}" * (order != NO_VALUE) + " #2" * (variable != NO_VALUE)


def _quantity(round: str, square: str, bars: str, braced: str) -> str:
    shown = {
        r"\left(#1\right)": round,
        r"\left[#2\right]": square,
        r"\left|#3\right|": bars,
        r"\{#4\}": braced,
    }
    return " ".join(body for body, argument in shown.items() if argument != NO_VALUE)


def _section(level: int) -> tuple[str, Body]:
    return "s o m", f"{marks.heading(level)}#3{marks.END_OF_HEADING}{marks.BREAK}"


def _choice(is_first: Callable[[str], bool], branches: str) -> tuple[str, Body]:
    """A test of xparse that has a true branch, a false one or both."""
    bodies = {branch: f"#{number}" for number, branch in enumerate(branches, 2)}
    return "m" * (1 + len(branches)), lambda value, *_: bodies.get(
        "T" if is_first(value.strip()) else "F", ""
    )


_TESTS: dict[str, Callable[[str], bool]] = {
    "IfNoValue": NO_VALUE.__eq__,
    "IfValue": NO_VALUE.__ne__,
    "IfBoolean": "*".__eq__,
}
_LEVELS = ("part", "chapter", "section", "subsection", "subsubsection")

DEFAULTS = _table(
    {
        "R reals Reals": r"\mathbb{R}",
        "N natnums": r"\mathbb{N}",
        "Z": r"\mathbb{Z}",
        "infin": r"\infty",
        "sdot": r"\cdot",
        "isin": r"\in",
        "rarr": r"\to",
        "larr": r"\gets",
        "Rarr rArr": r"\Rightarrow",
        "lang": r"\langle",
        "rang": r"\rangle",
        "grad": r"\nabla",
        "dd": ("o g", _differential),
        "pdv": _derivative(r"\partial"),
        "dv odv": _derivative("d"),
        "vb": ("s m", r"\mathbf{#2}"),
        "norm": ("s m", r"\lVert #2 \rVert"),
        "abs": ("s m", r"\lvert #2 \rvert"),
        "emph": ("m", r"\textit{#1}"),
        "fbox AtBeginDocument AtEndOfPackage AtEndPreamble shoveleft shoveright lefteqn": ("m", "#1"),
        "mathllap mathrlap": ("m", "#1"),
        "mathsfit": r"\mathsf",
        "eqalign displaylines": ("m", r"\begin{aligned}#1\end{aligned}"),
        "cases": ("m", r"\begin{cases}#1\end{cases}"),
        "pmatrix matrix": ("m", r"\begin{pmatrix}#1\end{pmatrix}"),
        "texorpdfstring": ("m m", "#1"),
        "class cssId style htmlClass htmlId htmlStyle": ("m m", "{#2}"),
        "imath": "i",
        "jmath": "j",
        "cancelto": ("m m", "{#2}"),
        "xlongequal": ("o m", "="),
        "bbox": ("o m", "{#2}"),
        "IfFileExists": ("m m m", "#2"),
        "mathchoice": ("m m m m", "#1"),
        "xspace protect relax long mathopen mathclose boldmath unboldmath mathstrut strut displaybreak": "",
        "bgroup": "{",
        "egroup": "}",
        "ifmmode": r"\iftrue",
        "frametitle": _section(5),
        "ifstrempty": _choice("".__eq__, "TF"),
        "ifblank": _choice("".__eq__, "TF"),
    },
    {name: _section(level) for level, name in enumerate(_LEVELS)},
    {f"up{name}": f"\\{name}" for name in GREEK.split() if name.islower()},
    {name + ends: _choice(test, ends) for name, test in _TESTS.items() for ends in ("T", "F", "TF")},
)
for _name, _letters in {"IEEEeqnarray": "o m", "empheq": "o m", "xalignat": "m", "mathpar": ""}.items():
    for _star in ("", "*"):
        DEFAULTS |= _table(
            {
                f"begin{{{_name}{_star}}}": (_letters, r"\begin{align}"),
                f"end{{{_name}{_star}}}": r"\end{align}",
            }
        )

# Authors give these names other meanings too, so they count only where the package is loaded.
PACKAGES = {
    "physics": _table(
        {
            "derivative": _derivative("d"),
            "partialderivative pderivative": _derivative(r"\partial"),
            "differential": ("o g", _differential),
            "gradient": r"\nabla",
            "div divergence": r"\nabla \cdot",
            "curl": r"\nabla \times",
            "laplacian": r"\nabla^2",
            "vdot dotproduct": r"\cdot",
            "cross cp crossproduct": r"\times",
            "vectorbold": ("s m", r"\mathbf{#2}"),
            "va vectorarrow": ("s m", r"\vec{#2}"),
            "vu vectorunit": ("s m", r"\hat{\mathbf{#2}}"),
            "qty quantity": ("d() o d|| g", _quantity),
            "pqty": ("m", r"\left(#1\right)"),
            "bqty": ("m", r"\left[#1\right]"),
            "Bqty": ("m", r"\left\{#1\right\}"),
            "vqty absolutevalue": ("s m", r"\lvert #2 \rvert"),
            "pmqty": ("m", r"\begin{pmatrix}#1\end{pmatrix}"),
            "bmqty": ("m", r"\begin{bmatrix}#1\end{bmatrix}"),
            "eval evaluated": ("s m", r"\left. #2 \right|"),
            "order": ("m", r"\mathcal{O}(#1)"),
            "flatfrac": ("m m", r"\frac{#1}{#2}"),
            "qq qqtext": ("s m", r"\quad \text{#2} \quad"),
            "qc qcomma": r", \quad",
        },
        {
            f"q{word}": rf"\quad \text{{{word}}} \quad"
            for word in ["if", "then", "and", "or", "for", "since", "using", "let"]
        },
    ),
    "esdiff": _table({"diff": _derivative("d"), "diffp": _derivative(r"\partial")}),
    "commath": _table(
        {
            "dif": r"\mathrm{d}",
            "od dod tod": _derivative("d"),
            "pd dpd tpd": _derivative(r"\partial"),
            "del": ("o m", r"\left(#2\right)"),
            "sbr": ("o m", r"\left[#2\right]"),
            "cbr": ("o m", r"\left\{#2\right\}"),
        }
    ),
}
