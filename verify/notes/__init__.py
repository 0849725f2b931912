"""Check the equations in a person's notes, step by step."""

from verify.notes.checker import check_notes
from verify.notes.findings import Finding

__all__ = ["Finding", "check_notes"]
