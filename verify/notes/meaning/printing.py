"""Terms as short plain text, for messages."""

import re

from derive.syntax.vocabulary import GREEK
from verify.notes.meaning.terms import NONE, Term

_ACCENTS = {"hat": "\u0302", "bar": "\u0304", "tilde": "\u0303", "dot": "\u0307", "ddot": "\u0308"}
_GREEK = dict(zip(GREEK.split(), "αβγδεζηθικλμνξπρστυφχψωεϑφϱςϖΓΔΘΛΞΠΣΥΦΨΩ", strict=True)) | {"ell": "ℓ"}
_WORD = re.compile(r"(?:[a-z]+:)*[A-Za-z]+")
_RELATIONS = {"neq": "≠", "leq": "≤", "geq": "≥"}
_BINDERS = {"sum": "Σ", "prod": "Π"}
_PRODUCTS = {"": " ", "cdot": " · ", "odot": " ⊙ "}


def show_name(label: str) -> str:
    """A name such as "hat:y" or "theta" as ŷ or θ."""
    return _WORD.sub(_spelled, re.sub(r"@\w*", "", label))


def _spelled(match: re.Match[str]) -> str:
    *accents, word = match[0].split(":")
    return _GREEK.get(word, word) + "".join(_ACCENTS.get(accent, "") for accent in accents)


def show_entry(label: str, upper: list[str], subs: list[str]) -> str:
    joined = ("" if all(len(sub) == 1 for sub in subs) else ",").join(subs)
    below = f"_{{{joined}}}" if len(joined) > 1 else f"_{joined}" if joined else ""
    return show_name(label) + "".join(f"^({item})" for item in upper) + below


def show(term: Term) -> str:
    kind, label, parts = term
    if kind == "name":
        upper, subs, arguments = ([show(item) for item in part.parts] for part in parts)
        return show_entry(label, upper, subs) + (f"({', '.join(arguments)})" if arguments else "")
    if kind in ("divide", "power", "transpose", "derivative", "entry"):
        shown = [_tight(part) for part in parts]
    else:
        shown = [show(part) for part in parts]
    match kind:
        case "add":
            return " + ".join(shown).replace("+ -", "- ")
        case "product":
            return _PRODUCTS[label].join(shown)
        case "sum" | "prod" | "max" | "min":
            below = f"{{{shown[3][1:-1]}}}" if parts[3] != NONE else label
            return f"{_BINDERS.get(kind, kind)}{'_' * bool(below)}{below} {shown[0]}"
        case "shift":
            return f"{shown[0]}{int(label):+}"
        case "compare":
            return f"[{shown[0]} {_RELATIONS.get(label, label)} {shown[1]}]"
        case "matrix" | "cases" | "stack":
            return f"[{'; '.join(shown)}]"
        case "list":
            return ", ".join(shown)
        case "number" | "index":
            return show_name(label)
    templates = {
        "group": "({})",
        "negate": "-{}",
        "transpose": "{}ᵀ",
        "divide": "{}/{}",
        "power": "{}^{}",
        "inner": "⟨{}, {}⟩",
        "norm": "|{}|" if label == "|" else "‖{}‖",
        "entry": "{}_{}",
        "derivative": "∂{}/∂{}",
    }
    return templates.get(kind, "{}").format(*shown, "…")


def _tight(term: Term) -> str:
    is_tight = term.kind in ("name", "number", "index", "group", "norm", "matrix", "power", "transpose")
    return show(term) if is_tight else f"({show(term)})"
