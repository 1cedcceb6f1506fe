"""Model providers behind one request and reply type."""
