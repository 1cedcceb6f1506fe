"""Bulk and money: transcripts, texts, the ledger and each run's published state."""
