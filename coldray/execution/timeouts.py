"""A time limit without Ray. Only a process can be ended whatever it does, so the calls go to one."""

import faulthandler
import pickle
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cloudpickle
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from coldray.study.compilation import compile_all
from coldray.study.running_calls import timed_out

# The process ends when it has been idle for this long, so it does not outlive a run that is killed.
_IDLE_SECONDS = 60


class TimedProcess:
    """A child process that makes calls under a time limit. A new one follows each call that ends it."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._pool: ProcessPoolExecutor | None = None

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        self._pool = self._pool or ProcessPoolExecutor(1, timeout=_IDLE_SECONDS, initializer=compile_all)
        # Protocol 5 keeps read-only arrays so.
        work = cloudpickle.dumps((function, arguments), protocol=5)
        with tempfile.TemporaryDirectory() as folder:
            (stack := Path(folder, "stack")).touch()
            try:
                return pickle.loads(self._pool.submit(_within, self._seconds, stack, work).result())
            except BrokenProcessPool:
                self.close()
                reason = timed_out(self._seconds) if stack.stat().st_size else "its process died"
                raise ChildProcessError(reason) from None

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=True)
        self._pool = None


def _within(seconds: float, stack: Path, work: bytes) -> bytes:
    """The pickled result of pickled work. Past the limit, a C thread writes to `stack` and ends the process."""
    function, arguments = pickle.loads(work)
    with stack.open("wb") as file:
        faulthandler.dump_traceback_later(seconds, file=file, exit=True)
        try:
            result = function(*arguments)
        finally:
            faulthandler.cancel_dump_traceback_later()
    return bytes(cloudpickle.dumps(result))
