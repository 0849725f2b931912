"""Times gradsteps beside its peers: `python -m benchmarks [PART ...]`."""
