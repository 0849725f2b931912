"""From a file to chains of equations, each with its place in the file."""
