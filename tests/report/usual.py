"""The figures of a study that is no launch or warm-up, and ablates nothing."""

# Those that take no tuning.
UNTUNED = ["lead", "gains", "splits", "buckets", "categories", "exposure", "variance", "seeds", "calibration", "time"]
FIGURES = [*UNTUNED, "weights", "donors"]
