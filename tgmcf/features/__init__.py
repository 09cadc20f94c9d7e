"""Feature extractors: from an image patch to channels."""
