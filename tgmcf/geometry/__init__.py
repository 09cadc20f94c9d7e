"""Box geometry that annotation and evaluation share."""
