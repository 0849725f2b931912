"""From the tests of a step to its verdict and its message."""
