"""Writes `derive/functions.py` from derived results: `python -m derive.ready_made > derive/functions.py`."""
