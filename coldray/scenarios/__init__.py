"""Scenarios: the only code that knows how items and time are cut."""

from typing import TYPE_CHECKING

from coldray.utils.registry import Registry

if TYPE_CHECKING:
    from coldray.trials.scenario import Scenario

DEFAULT_SCENARIO = "cold"
SCENARIOS: Registry["type[Scenario]"] = Registry(
    __name__,
    {
        "cold": "cold.trials:Cold",
        "launch": "launch.trials:Launch",
        "warmup": "warmup.trials:Warmup",
    },
)
