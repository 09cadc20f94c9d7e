"""What OTB, VOT, the lessons and the benchmarks share. A tracker is its `init` and `update`."""
