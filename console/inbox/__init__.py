"""The web inbox: gates to answer, runs to follow, and what they cost."""
