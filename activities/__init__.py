"""Effects: everything that reads, writes, runs or pays."""
