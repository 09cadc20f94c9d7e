"""Sequences: reading them, copying them into a workspace, and downloading them."""
