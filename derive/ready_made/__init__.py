"""`python -m derive.ready_made` rewrites the kernels in `derive/functions.py` from derived results."""
