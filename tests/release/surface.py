"""What a program can be written against: names, signatures, flags, study keys and output columns."""

import inspect
import json
import re
from importlib import import_module

import pandas as pd

import coldray
from coldray.cli import main

RESULTS_TABLES = (
    *("summary", "per_split", "per_seed", "spread", "buckets", "categories", "strata", "stratified", "variance"),
    *("seeds_needed", "tuning", "calibration", "reliability", "cells"),
)


def parameters(function):
    """Each parameter's name, kind and default, or None where there is no signature."""
    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    return [[one.name, one.kind.name, None if one.default is one.empty else _shown(one.default)] for one in found]


def _shown(default):
    return re.sub(" at 0x[0-9a-f]+", "", repr(default))


def public_objects():
    """The documented classes and functions, and every built-in donor and method."""
    testing = import_module("coldray.testing")
    return [
        *(getattr(coldray, name) for name in coldray.__all__),
        *(getattr(testing, name) for name in testing.__all__),
        *import_module("coldray.methods").METHODS.values(),
        *import_module("coldray.donors").DONORS.values(),
    ]


def members(one):
    """The signature of a function or class, under "", and those of a class's public members."""
    names = [name for name in dir(one) if not name.startswith("_")] if inspect.isclass(one) else []
    return {"": parameters(one)} | {name: parameters(getattr(one, name)) for name in names}


def flags():
    """Each command's options and arguments, with their defaults."""
    return {
        name: {
            spelling: repr(option.to_info_dict()["default"])
            for option in command.params
            for spelling in option.opts + option.secondary_opts
        }
        for name, command in main.commands.items()
    }


def study_keys():
    """The keys of each section of a study, with their defaults."""
    sections = {
        "study": "study.settings:Study",
        "component": "study.settings:ComponentSettings",
        "split": "splitting.settings:SplitSettings",
        "data": "data.settings:DataSettings",
        "table": "data.settings:TableFile",
        "feature": "data.settings:FeatureSettings",
    }
    found = {}
    for section, home in sections.items():
        module, name = home.split(":")
        fields = getattr(import_module(f"coldray.{module}"), name).model_fields
        found[section] = {key: _plain_default(field.default) for key, field in fields.items()}
    return found


def _plain_default(default):
    return repr(default) if isinstance(default, int | float | str) else None


def columns(folder):
    """The columns of each file in a results folder, and of each table in Python."""
    results = coldray.load(folder)
    return {
        **{file.name: list(pd.read_csv(file).columns) for file in sorted(folder.glob("*.csv"))},
        "verdict.json": list(json.loads((folder / "verdict.json").read_text())),
        **{name: list(getattr(results, name)().columns) for name in RESULTS_TABLES},
    }
