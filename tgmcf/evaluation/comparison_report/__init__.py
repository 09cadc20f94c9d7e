"""The tables, plots and failure analysis of a `Comparison`."""
