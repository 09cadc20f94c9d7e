"""Corrected runtimes and sequence proxies, from which `vot_integration.adapter` is built."""
