"""What generated code needs when it runs: argument checks, special functions, blocks and threads.

Nothing here imports SymPy. A stand-alone module gets a copy of the source of each function in `namespace`
that it calls, so those may use only `np`, `lru_cache`, `partial` and each other.
"""
