"""The paper's experiments and the benchmarks. Launch one as `python -m experiments.NAME`."""
