"""The cells and donors' fits that are running now. A runner keeps this, and progress reads it from another thread."""

from time import monotonic

from coldray.study.calls import Call


class RunningCalls:
    def __init__(self) -> None:
        self._since: dict[Call, float] = {}

    def start(self, call: Call, seconds_ago: float = 0.0) -> None:
        self._since[call] = monotonic() - seconds_ago

    def end(self, call: Call) -> None:
        self._since.pop(call, None)

    def longer_than(self, seconds: float) -> dict[Call, float]:
        """For how long each such call has run, the longest first."""
        now, started = monotonic(), sorted(self._since.copy().items(), key=lambda pair: pair[1])
        return {call: now - since for call, since in started if now - since > seconds}


def timed_out(seconds: float) -> str:
    """The reason why a call was ended."""
    return f"it ran for longer than cell_timeout, {seconds:g} s"
