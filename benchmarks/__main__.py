"""Each part prints a Markdown table. The peers come with `pip install torch jax scipy numba`."""

import argparse
import os
import platform
from importlib import import_module

# Imported on demand, so that a part runs without the peers that only other parts need.
PARTS = {
    "layers": ("whole_layers", "tuned"),
    "other-layers": ("whole_layers", "untuned"),
    "layer-memory": ("whole_layers", "memory"),
    "losses": ("backends", "tuned"),
    "other-losses": ("backends", "untuned"),
    "functions": ("ready_made", "speed"),
    "memory": ("ready_made", "memory"),
    "import": ("ready_made", "importing"),
    "structures": ("growth", "run"),
    "deriving": ("interfaces", "deriving"),
    "notes": ("interfaces", "notes"),
    "gradients": ("interfaces", "gradients"),
    "commands": ("interfaces", "commands"),
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; by default all")
    chosen = parser.parse_args().parts or list(PARTS)
    if unknown := [part for part in chosen if part not in PARTS]:
        parser.error(f"no part is called {unknown[0]}; choose from {', '.join(PARTS)}")
    print(f"Python {platform.python_version()} on {platform.machine()}, {os.cpu_count()} processors")
    for module, function in map(PARTS.__getitem__, chosen):
        getattr(import_module(f"benchmarks.{module}"), function)()


if __name__ == "__main__":
    main()
