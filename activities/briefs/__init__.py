"""Weekly briefs: collecting what is new, and writing it down once."""
