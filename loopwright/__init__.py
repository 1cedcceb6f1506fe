"""Shared ground: the domain, settings and the store."""
