"""Private copies of the work: git, the sandbox, checks and delivery."""
