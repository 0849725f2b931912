"""Differentiation by named rules, and the algebra that brings a result into textbook form."""
