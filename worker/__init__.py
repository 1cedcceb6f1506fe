"""The process: clients, registration, and the embedded Temporal server."""
