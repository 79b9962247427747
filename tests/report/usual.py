"""The figures of a study that is neither a launch nor a warm-up."""

from coldray.report import figures, scenario_figures

FIGURES = [name for name, draw in figures.FIGURES.items() if draw.__module__ != scenario_figures.__name__]
