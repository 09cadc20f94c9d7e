"""Tracker specifications, and adapters for the tracker interfaces of other libraries."""
