"""Decisions. Deterministic, and aware of nothing but the domain."""
