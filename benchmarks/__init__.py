"""Each module here is a benchmark: its docstring says what it measures, and `run(bench)` yields tables."""
