"""Expressions in index notation, their meaning, and how they are printed."""
