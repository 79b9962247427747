"""The script that writes the output in the README and the tutorial. tests/test_docs.py runs their commands."""

import pytest

from docs.refresh_outputs import refreshed

PAGE = """```sh
printf '%s\\n' one two three > a.txt
cat a.txt
```

<!-- output: two ... three -->
```text
{}```

```text
left alone
```

<!-- output -->
```text
{}```
"""


def test_each_output_block_gets_its_part_of_what_was_printed(tmp_path):
    assert refreshed(PAGE.format("stale\n", ""), tmp_path) == PAGE.format("two\n", "one\ntwo\nthree\n")


@pytest.mark.parametrize(("old", "new"), [("cat a.txt", "cat b.txt"), ("... three", "... four")])
def test_a_failing_command_or_a_line_that_is_gone_stops_it(tmp_path, old, new):
    with pytest.raises(SystemExit, match=new.split()[-1]):
        refreshed(PAGE.replace(old, new), tmp_path)
