"""Follows the README and the tutorial on ml-latest-small, and writes what is printed into them. It takes some minutes.

    COLDRAY_DATA=DIR python docs/refresh_outputs.py [FOLDER]

A FOLDER keeps the cells for the next time. With Chromium, it also takes report.png. A comment marks each `text` block:

    <!-- output -->             all that the last `sh` or `python` block printed
    <!-- output: A ... B -->    its lines from the first that starts with A, up to the next that starts with B
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

DOCS = Path(__file__).parent
ADDRESS = "http://127.0.0.1:8000"
_BLOCK = re.compile(r"(?ms)^(?:<!-- (output):? ?([^\n]*?) -->\n)?```(sh|python|text)\n(.*?)^```")
_PROGRAMS = {"sh": ["bash", "-ec"], "python": [sys.executable, "-c"]}


def excerpt(printed: str, bounds: str) -> str:
    """A bound that no line starts with is an error, since the page's prose then needs a look too."""
    first, _, end = (re.escape(bound.strip()) for bound in bounds.partition("..."))
    until = f"^ *{end}" if end else r"\Z"
    if not (found := re.search(f"(?ms)^{first}.+?(?={until})", printed)):
        raise SystemExit(f"No lines match `{bounds}` in:\n{printed}")
    return found[0].strip("\n") + "\n"


def refreshed(page: str, folder: Path) -> str:
    """The page with today's output. Its blocks run in `folder`, and its server takes a free port."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    options = {"cwd": folder, "env": os.environ | {"PATH": path, "PYTHONUNBUFFERED": "1"}, "encoding": "utf-8"}
    options |= {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    printed, address, servers = "", "", ExitStack()

    def follow(block: re.Match[str]) -> str:
        nonlocal printed, address
        is_output, bounds, language, content = block.groups()
        if is_output:
            return page[block.start() : block.start(4)] + excerpt(printed, bounds) + "```"
        if language in _PROGRAMS:
            print(content, end="", flush=True)
            code = re.sub(r"(?m)^(make|pip|coldray serve) .*", "", content).replace(ADDRESS, address)
            done = subprocess.run([*_PROGRAMS[language], code], **options)
            if done.returncode:
                raise SystemExit(done.stdout)
            printed = done.stdout
            if serving := re.search(r"(?m)^coldray serve .*", content):
                server = servers.enter_context(subprocess.Popen([*serving[0].split(), "--port", "0"], **options))
                servers.callback(server.terminate)
                address = server.stdout.readline().split()[-1]
        return block[0]

    with servers:
        return _BLOCK.sub(follow, page)


def photograph(report: Path, chromium: str) -> None:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        quiet = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking"]
        page = playwright.chromium.launch(executable_path=chromium, args=quiet).new_page()
        page.set_viewport_size({"width": 1280, "height": 760})
        page.goto(report.absolute().as_uri())
        page.screenshot(path=DOCS / "report.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        (data := Path(sys.argv[1] if sys.argv[1:] else scratch, "ml-latest-small")).mkdir(parents=True, exist_ok=True)
        for name in ("ratings.csv", "movies.csv"):
            shutil.copyfile(Path(os.environ["COLDRAY_DATA"], "ml-latest-small", name), data / name)
        for file in (DOCS.parent / "README.md", DOCS / "tutorial.md"):
            file.write_text(refreshed(file.read_text(encoding="utf-8"), data), encoding="utf-8")
        if browser := shutil.which("chromium"):
            photograph(data / "coldray-launch" / "report.html", browser)
