"""The server side of the TraX protocol. Nothing here imports the toolkit."""

EMPTY_WHEN_LOST_PROPERTY = "empty_when_lost"
"""With this property in its initialization, a lost object is reported as an empty region."""
