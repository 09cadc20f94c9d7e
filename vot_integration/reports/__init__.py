"""Tables, plots, timelines and videos of a scored experiment."""
