"""Correlation filters: from channels to response maps."""
