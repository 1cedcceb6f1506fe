"""The readable files in a run's folder."""
