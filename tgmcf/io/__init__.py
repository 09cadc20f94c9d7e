"""Video, image sequences, box files and atomic writes."""
