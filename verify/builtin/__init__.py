"""The checks of gradsteps' own results, which `python -m verify` runs."""
