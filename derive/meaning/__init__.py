"""What a text means: the one way from syntax to the core's nodes.

    bind       `words`, `census`, `symbols` and `scripts` settle the names; `binding` gives `terms`
    infer      `inference` finds each name's kind, by the rules in `kinds`
    elaborate  `elaboration` applies the table of `operations`, and `axes` settles the sizes

`reading.read` makes one reading, under explicit `choices`. `read_formula` wants all fair ones to agree.
"""

from derive.meaning.formulas import Source, read_formula, resolve_name

__all__ = ["Source", "read_formula", "resolve_name"]
