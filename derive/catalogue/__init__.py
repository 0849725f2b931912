"""Well-known formulas, one TOML file each. The files hold no result: the engine derives them."""

import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files

from derive.derivation import Derivation, differentiate


@dataclass(frozen=True)
class Item:
    name: str
    title: str
    about: str  # with math between dollar signs
    source: str
    derivatives: list[list[str]]  # the `wrt` of each derivative; the first is the main one
    assume: str = ""

    def derive(
        self, wrt: Sequence[str] = (), of: str | None = None, assume: Sequence[str] = ()
    ) -> list[Derivation]:
        """Its own derivatives, or only the one by `wrt`. `assume` adds to its own assumption."""
        wanted = [wrt] if wrt else self.derivatives
        return [differentiate(self.source, each, of, [self.assume, *assume]) for each in wanted]


def items() -> dict[str, Item]:
    paths = {
        path.name.removesuffix(".toml"): path
        for path in files(__name__).iterdir()
        if path.name.endswith(".toml")
    }
    return {name: Item(name, **tomllib.loads(paths[name].read_text("utf-8"))) for name in sorted(paths)}
