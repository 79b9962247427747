"""Runs the tutorial on ml-latest-small, and writes what is printed into its page. It takes a few minutes.

    COLDRAY_DATA=DIR python docs/refresh_tutorial.py

A comment above a `text` block says what the block is:

    <!-- output -->             all that the last `sh` or `python` block printed
    <!-- output: A ... B -->    its lines from the first that starts with A, up to the next that starts with B
    <!-- file: NAME -->         a file that the commands read
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

PAGE = Path(__file__).with_name("tutorial.md")
_BLOCK = re.compile(r"(?ms)^(?:<!-- (output|file):? ?([^\n]*?) -->\n)?```(sh|python|text)\n(.*?)^```")
_PROGRAMS = {"sh": ["bash", "-ec"], "python": [sys.executable, "-c"]}


def excerpt(printed: str, bounds: str) -> str:
    """A bound that no line starts with is an error, since the page's prose then needs a look too."""
    first, _, end = (re.escape(bound.strip()) for bound in bounds.partition("..."))
    until = f"^{end}" if end else r"\Z"
    if not (found := re.search(f"(?ms)^{first}.+?(?={until})", printed)):
        raise SystemExit(f"No lines match `{bounds}` in:\n{printed}")
    return found[0].strip("\n") + "\n"


def refreshed(page: str, folder: Path) -> str:
    """The page with today's output. Its blocks run in `folder`."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    options = {"cwd": folder, "env": os.environ | {"PATH": path, "PYTHONUNBUFFERED": "1"}, "encoding": "utf-8"}
    printed = ""

    def follow(block: re.Match[str]) -> str:
        nonlocal printed
        role, detail, language, content = block.groups()
        if language in _PROGRAMS:
            print(content, end="", flush=True)
            command = [*_PROGRAMS[language], content]
            done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, **options)
            if done.returncode:
                raise SystemExit(done.stdout)
            printed = done.stdout
        elif role == "file":
            (folder / detail).write_text(content, encoding="utf-8")
        elif role == "output":
            return page[block.start() : block.start(4)] + excerpt(printed, detail) + "```"
        return block[0]

    return _BLOCK.sub(follow, page)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        data = shutil.copytree(Path(os.environ["COLDRAY_DATA"], "ml-latest-small"), Path(scratch, "ml-latest-small"))
        data.chmod(0o700)
        PAGE.write_text(refreshed(PAGE.read_text(encoding="utf-8"), data), encoding="utf-8")
