"""A browser for agents. Chromium has no network: the worker judges and answers each of its requests."""
