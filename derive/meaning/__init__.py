"""What a typed formula means: from the syntax tree, or from SymPy equations, to a `Formula`.

This reading is strict. Whatever has no single meaning raises `FormulaError` with the place.
"""

from derive.meaning.reader import Source, read_formula, resolve_name

__all__ = ["Source", "read_formula", "resolve_name"]
