"""Programs that run in the peers' own environment, and import nothing of Loopwright."""
