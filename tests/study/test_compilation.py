import subprocess
import sys

SCRIPT = """
from coldray.metrics import kernel, places, short_lists
from coldray.donors import fast_als
from coldray.ranking import logit, replay, seen_visit, signals, state, top_places, votes
from coldray.study.compilation import compile_all
import coldray

def loaded():
    modules = kernel, places, short_lists, fast_als, logit, replay, seen_visit, signals, state, top_places, votes
    found = [pair for module in modules for pair in vars(module).items()]
    return {(name, str(one)) for name, own in found for one in getattr(own, "signatures", ())}

compile_all()
before = loaded()
study = {"scenario": "launch", "windows": 1, "methods": ["live"], "tune": False, "serial": True, "quiet": True}
coldray.evaluate(*coldray.synthetic(150, 100, 3_000), **study)
print(len(before), sorted(loaded() - before))
"""


def test_a_launch_needs_no_kernel_of_ranking_or_replay_beyond_those_compiled_ahead():
    count, more = subprocess.check_output([sys.executable, "-c", SCRIPT], text=True).split(maxsplit=1)
    assert int(count) > 15 and more.strip() == "[]"
