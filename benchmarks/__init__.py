"""Measurements. `python -m benchmarks` makes the speed table, and each trial is a module."""
