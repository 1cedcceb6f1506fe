"""The one tool loop that every role runs."""
