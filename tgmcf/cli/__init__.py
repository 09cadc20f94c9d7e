"""The `tgmcf` command."""
