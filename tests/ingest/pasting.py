"""Following a message as its reader would: by pasting the lines that it offers."""

import re
from pathlib import Path

import numpy as np

from coldray.errors import InputError
from coldray.ingest.load import load_dataset
from coldray.study.config.file import build_study, parse_study

SHAPES = Path(__file__).with_name("shapes")


def load(data, need_time=False, **options):
    return load_dataset(build_study({"data": data}, {}).data, need_time=need_time, **options)


def told(data, **options):
    """The error, or else the warnings."""
    try:
        return "\n".join(load(data, **options).reading.warnings)
    except InputError as error:
        return str(error)


def offered(message):
    """The keys of `data` that a message offers."""
    lines = re.findall(r"^  \w+: .*\n?(?:    \w.*\n?)*", message, re.MULTILINE)
    return parse_study("".join(["data:\n", *lines]).encode(), "pasted")["data"] or {}


def each_offered(message):
    """The keys of each line, for a message that offers a choice."""
    return [offered(line) for line in re.findall(r"^  \w+: .*", message, re.MULTILINE)]


def followed(data, **options):
    """The dataset after pasting what is offered, which must be something."""
    keys = offered(message := told(data, **options))
    assert keys, message
    return load(data | keys, **options)


def events(dataset):
    found = dataset.events
    times = [0] * len(found.user) if found.time is None else found.time
    return sorted(zip(dataset.user_ids[found.user], dataset.item_ids[found.item], found.weight, times, strict=True))


def feature(dataset, name):
    return next(one for one in dataset.features if one.name == name)


def assert_same(one, other):
    """The same events, and the same features in the same order, whatever those are called."""
    assert events(one) == events(other)
    np.testing.assert_array_equal(one.item_ids, other.item_ids)
    assert [this.kind for this in one.features] == [that.kind for that in other.features]
    for this, that in zip(one.features, other.features, strict=True):
        np.testing.assert_array_equal(this.values, that.values.astype(this.values.dtype))
