"""Types and pure rules. No I/O, so workflows may import all of it."""
