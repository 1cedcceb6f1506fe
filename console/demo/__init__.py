"""A whole run on a sample repository, with scripted models."""
