"""The figures of a study that is no launch or warm-up, and ablates nothing."""

from coldray.report.figures import catalogue as figures

# Those that take no tuning.
UNTUNED = ["lead", *(name for name, draw in figures.FIGURES.items() if draw.__module__ == figures.__name__)]
FIGURES = [*UNTUNED, "weights", "donors"]
