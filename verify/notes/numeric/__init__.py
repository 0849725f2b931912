"""Test a step at random numbers, under one reading of its notation."""
