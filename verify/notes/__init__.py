"""Check the equations in a person's notes, step by step."""

from verify.notes.findings import Finding
from verify.notes.library import check_notes, check_text

__all__ = ["Finding", "check_notes", "check_text"]
