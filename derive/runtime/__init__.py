"""What generated code needs when it runs: argument checks, special functions, blocks and threads.

Nothing here imports SymPy.
"""
