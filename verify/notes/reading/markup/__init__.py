"""One reader for each format. Each takes out code and comments, and writes the structure as `marks`."""
