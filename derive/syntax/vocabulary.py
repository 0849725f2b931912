"""The commands and characters that the reader knows. A new spelling is one entry here."""

from typing import NamedTuple


def _spellings(table: dict[str, str]) -> dict[str, str]:
    return {spelling: name for name, spellings in table.items() for spelling in spellings.split()}


def _commands(names: str) -> dict[str, str]:
    return {"\\" + name: name for name in names.split()}


GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi "
    "chi psi omega varepsilon vartheta varphi varrho varsigma varpi "
    "Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
FUNCTIONS = (
    "exp log ln lg sin cos tan cot sec csc sinh cosh tanh coth arcsin arccos arctan det dim arg max min lim"
)
# No LaTeX package defines these, but people type them, with a backslash or without.
INFORMAL_FUNCTIONS = "softmax softplus sigmoid logsumexp relu erf abs diag trace tr sign sgn argmax argmin"
WILDCARD = ":"  # the name of the symbol that stands for a whole axis
BINDERS_WITH_SUBSCRIPT = frozenset({"max", "min", "sup", "inf", "argmax", "argmin", "lim"})

# Token kind -> spelling -> the token's text.
_KINDS = {
    "letter": _commands(GREEK + " ell hbar infty")
    | {f"\\var{name}": name for name in GREEK.split() if name[0].isupper()}
    | _spellings(
        {
            "top": r"\top \intercal ⊤",
            "dots": r"\dots \ldots \cdots \vdots \ddots \dotsc \dotsb ... … ⋯ ⋮",
            "ell": "ℓ",
            "hbar": r"\hslash ℏ ħ",
            "infty": "∞",
            "mu": "µ",
            "epsilon": "ϵ",
            "phi": "ϕ",
        }
    ),
    "function": _commands(f"{FUNCTIONS} {INFORMAL_FUNCTIONS}")
    | _commands("sup inf Pr")
    | _spellings(
        {"partial": r"\partial ∂", "nabla": r"\nabla ∇ \triangledown \bigtriangledown ▽", "tr": r"\Tr"}
    ),
    "binder": _spellings({"sum": r"\sum ∑", "prod": r"\prod ∏", "int": r"\int ∫"}),
    "sign": _spellings({"+": "+ ＋", "-": "- − – ‐ －"}),
    "times": _spellings(
        {
            "cdot": r"\cdot \cdotp \bullet \centerdot · ⋅ ∙ •",
            "times": r"\times ×",
            "*": r"* \ast \star ∗",
            "/": r"/ \div ÷ ∕",
            "odot": r"\odot ⊙",
            "oslash": r"\oslash ⊘",
            "circ": r"\circ ∘",
            "otimes": r"\otimes ⊗",
            "@": "@",
        }
    ),
    "relation": _spellings(
        {
            "=": "= ＝ ==",
            ":=": r":= \coloneqq \coloneq \equiv \triangleq \doteq ≔ ≡ ≜ ≝",
            "approx": r"\approx \simeq \cong \fallingdotseq \risingdotseq \approxeq ≈ ≒ ≃",
            "neq": r"\neq \ne \not= != ≠",
            "<": r"< \lt \ll",
            ">": r"> \gt \gg",
            "leq": r"\leq \le \leqslant <= ≤",
            "geq": r"\geq \ge \geqslant >= ≥",
            "ordered": r"\succeq \preceq \succ \prec ⪰ ⪯ ≻ ≺",
            "in": r"\in ∈",
            "notin": r"\notin ∉",
            "subset": r"\subset \subseteq ⊂ ⊆",
            "sim": r"\sim ∼",
            "propto": r"\propto ∝",
            "to": r"\to \rightarrow \longrightarrow \mapsto → ↦",
            "gets": r"\gets \leftarrow \longleftarrow ←",
            "mid": r"\mid ∣",
            ":": r": \colon",
        }
    ),
    "open": _spellings(
        {
            "(": "( （",
            "[": r"[ \lbrack",
            "{": r"\{ \lbrace",
            "<": r"\langle ⟨",
            "|": r"\lvert",
            "||": r"\lVert",
        }
    )
    | {"{": "group"},
    "close": _spellings(
        {
            "(": ") ）",
            "[": r"] \rbrack",
            "{": r"\} \rbrace",
            "<": r"\rangle ⟩",
            "|": r"\rvert",
            "||": r"\rVert",
        }
    )
    | {"}": "group"},
    "bar": _spellings({"|": r"| \vert", "||": r"|| \| \Vert \parallel ‖ ∥"}),
    "script": {"_": "_", "^": "^"},
    "prime": _spellings({"'": r"' \prime ′ ’"}),
    "factorial": {"!": "!"},
    "connective": _spellings({"and": r"\land \wedge ∧", "or": r"\lor \vee ∨"}),
    "punctuation": _spellings({",": ", ，", ";": "; ；", ".": ". 。"}),
    "break": _spellings(
        {
            "row": r"\\ \cr \newline",
            "cell": "&",
            "gap": r"\quad \qquad $ $$ \[ \] \( \)",
            "so": r"\Rightarrow \Longrightarrow \implies \iff \Leftrightarrow \therefore \because ⇒ ⟹ ∴",
            "forall": r"\forall ∀",
        }
    )
    | {"\n": "line"},
    "accent": _spellings(
        {
            "hat": "\\hat \\widehat \u0302",
            "bar": "\\bar \\overline \u0304 \u0305",
            "tilde": "\\tilde \\widetilde \u0303",
            "vec": "\\vec \\overrightarrow \u20d7",
            "dot": "\\dot \u0307",
            "ddot": r"\ddot",
            "check": r"\check",
            "mathring": r"\mathring",
        }
    ),
    "font": _spellings(
        {
            "bold": r"\mathbf \boldsymbol \bm \pmb \bold \mathbfit \symbf",
            "blackboard": r"\mathbb \mathbbm \mathds \Bbb",
            "calligraphic": r"\mathcal \mathscr \mathfrak",
            "": r"\mathnormal",
        }
    ),
    "switch": _spellings({"bold": r"\bf", "calligraphic": r"\cal", "": r"\it \rm \sf \tt"}),
    "command": _spellings(
        {
            "frac": r"\frac \dfrac \tfrac \cfrac \nicefrac \sfrac",
            "over": r"\over",
            "binom": r"\binom \dbinom \tbinom",
            "choose": r"\choose",
            "sqrt": r"\sqrt √",
            "brace": r"\underbrace \overbrace",
        }
    ),
}
TOKENS = {spelling: (kind, text) for kind, table in _KINDS.items() for spelling, text in table.items()}

PROSE = _commands("text textrm textit textbf textsf texttt textsc textnormal textup mbox hbox")
UPRIGHT = _commands("mathrm mathsf mathit mathtt operatorname")
# `\rm{tr}` and `\bf{w}` are typed as if they took an argument.
SWITCH_AS_COMMAND = _spellings({r"\mathrm": r"\rm \it \sf \tt", r"\mathbf": r"\bf", r"\mathcal": r"\cal"})
IGNORED = _commands(
    ", ; : ! > displaystyle textstyle scriptstyle limits nolimits nonumber notag "
    "boxed cancel bcancel xcancel "
    "mathop mathrel mathbin mathord mathclap smash ensuremath underline thinspace enspace space hfill hline "
    "tiny scriptsize footnotesize small normalsize large Large LARGE huge Huge qedhere allowbreak "
    "mathlarger mathsmaller scriptscriptstyle medspace thickspace negthinspace"
)
IGNORED_WITH_ARGUMENT = _commands("label tag color textcolor colorbox phantom vphantom hphantom vspace")
GAPS_WITH_ARGUMENT = _commands("hspace intertext shortintertext")

MATRIX_ENVIRONMENTS = frozenset({"matrix", "bmatrix", "pmatrix", "Bmatrix", "smallmatrix", "vmatrix"})
CASE_ENVIRONMENTS = frozenset({"cases", "dcases"})
DISPLAY_ENVIRONMENTS = frozenset(
    {
        "equation",
        "align",
        "alignat",
        "flalign",
        "gather",
        "multline",
        "eqnarray",
        "displaymath",
        "math",
        "dmath",
    }
)
LAYOUT_ENVIRONMENTS = DISPLAY_ENVIRONMENTS | {
    "aligned",
    "alignedat",
    "gathered",
    "multlined",
    "split",
    "array",
}


class Token(NamedTuple):
    """`kind` is a kind from the vocabulary, or "number", "word" (a name in text), "text" or "unknown"."""

    kind: str
    text: str
    start: int
    end: int
