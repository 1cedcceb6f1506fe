"""Mixed jobs on two workers, under seeded faults: `python -m benchmarks.chaos`."""
