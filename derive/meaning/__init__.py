"""What a text means: the one way from syntax to the core's nodes. `reading.read` takes four steps.

    rewrite    `words` joins letters; `counts`, `ellipses` and `prime_transposes` write notation out
    bind       `census`, `evidence`, `scripts` and `symbols` settle the names. `binding` then makes
               `bound_terms`: `expressions` hands each kind of syntax to its module, such as `factors`,
               `brackets`, `binders` or `derivatives`
    infer      `inference` finds each name's kind by the `kind_rules`, and `pitfalls` doubts some of them
    elaborate  `elaboration` applies the table of `operations`; `indexing` and `axes` settle the sizes

One reading is made under explicit `choices`. For deriving, `strict` wants all fair readings to agree. Notes
are read with `Choices(lenient=True)`. What a letter usually stands for is in `habits`.
"""

from derive.meaning.strict import Source, read_formula, resolve_name

__all__ = ["Source", "read_formula", "resolve_name"]
