"""Measurements on public data. See docs/benchmarks.md."""
