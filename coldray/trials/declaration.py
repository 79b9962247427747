"""The declaration with which a folder in `coldray/scenarios` makes itself known to every layer."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Option:
    """A command-line option for the key `name` of a scenario's settings. Lists are typed with commas."""

    name: str
    kind: Literal["number", "numbers", "text", "texts"]
    metavar: str
    help: str


@dataclass(frozen=True)
class Invitation:
    """What a study of any other scenario leaves unmeasured.

    The report's first screen says what is `missing` under `heading`. The terminal gives `advice` as the next step,
    after a study that hid items at random from data with times.
    """

    heading: str
    missing: str
    advice: str


@dataclass(frozen=True)
class Declaration:
    """The `DECLARATION` of a scenario's `__init__.py`. It is read for `coldray --help`, so it imports nothing heavy.

    `purpose` is the help of its command. `trials`, `findings` and `report` name its subclasses of `Scenario`,
    `Findings` and `ScenarioReport`, as `module:Class` within the folder. Without the last two it gets the base classes.
    An option that gives one of the `exclusive` keys takes the place of the others in a study file.
    """

    purpose: str
    trials: str
    findings: str = ""
    report: str = ""
    options: tuple[Option, ...] = ()
    exclusive: tuple[str, ...] = ()
    invitation: Invitation | None = None
