"""The cells and donors' fits that are running now. A runner keeps this, and progress reads it from another thread."""

from time import monotonic

from coldray.study.calls import Call


class RunningCalls:
    """The calls that have started and not ended, each with the time of its start."""

    def __init__(self) -> None:
        self._since: dict[Call, float] = {}

    def start(self, call: Call) -> None:
        self._since[call] = monotonic()

    def end(self, call: Call) -> None:
        self._since.pop(call, None)

    def longer_than(self, seconds: float) -> dict[Call, float]:
        """The calls that have run for longer than this, with their seconds so far, the longest first."""
        now, started = monotonic(), sorted(self._since.copy().items(), key=lambda pair: pair[1])
        return {call: now - since for call, since in started if now - since > seconds}


def timed_out(seconds: float) -> str:
    """The reason why a call was ended."""
    return f"it ran for longer than cell_timeout, {seconds:g} s"
