"""Benchmarks. `make bench` runs them all, and docs/performance.md explains them."""
