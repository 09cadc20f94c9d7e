"""Draws tracks, and the internal state of a running tracker."""
