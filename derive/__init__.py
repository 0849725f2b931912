"""Derive gradients step by step."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from derive.derivation import Derivation, differentiate
    from derive.errors import FormulaError
    from derive.layer import Layer, backward_pass

__version__ = "0.1.0"
__all__ = ["Derivation", "FormulaError", "Layer", "backward_pass", "differentiate"]

_HOMES = {
    "Derivation": "derivation",
    "differentiate": "derivation",
    "FormulaError": "errors",
    "Layer": "layer",
    "backward_pass": "layer",
}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `import derive.functions` does not import SymPy.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
