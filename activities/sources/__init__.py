"""Sources: fetching them safely, and reading them as text."""
