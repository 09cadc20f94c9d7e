"""Keyframes, tracking in both directions, dataset exports and the browser annotator."""
