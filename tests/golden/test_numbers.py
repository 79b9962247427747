"""A built-in's numbers move only with its version, so that a results folder never mixes old cells with new ones."""

import json

import pytest

from tests.golden.record import GOLDEN, NAMES, has_moved, numbers_of, rounding, versions_of
from tests.support import NEURAL

RECORDED = json.loads(GOLDEN.read_text())


@pytest.mark.parametrize("name", NAMES)
def test_numbers_are_those_of_the_recorded_version(name):
    if name.split()[1] in NEURAL:
        pytest.importorskip("torch", reason='needs the extra neural: pip install ".[neural]"')
    then = RECORDED["built-ins"].get(name, {})
    assert versions_of(name) == then.get("versions"), "Run: python -m tests.golden.record"
    now = numbers_of(name)
    moved = has_moved(now, then["numbers"], same_rounding=rounding() == RECORDED["rounding"])
    assert not moved, f"Raise its `version` if this is meant: {then['numbers']} became {now}"
