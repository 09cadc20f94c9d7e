"""Toolkit workspaces: creating, checking, packing and exporting them."""
