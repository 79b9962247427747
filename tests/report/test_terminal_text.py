"""Control codes and marks that reorder text never reach the terminal."""

import pytest
import yaml

from coldray.utils.phrases import visible
from tests.support import cli

ACTIVE, SHOWN = "\x1b[2J\u202e\x9b\u2066", "\\x1b[2J\\u202e\\x9b\\u2066"


def assert_inert(done):
    assert not set(done.output) & set("\x1b\u202e\x9b\u2066")
    assert SHOWN in "".join(done.output.split())


def test_every_command_shows_them_as_text(tables, tmp_path):
    interactions, items = (table.assign(item_id=ACTIVE + table["item_id"].astype(str)) for table in tables)
    items.loc[items.index[:2], "genres"] = f"{ACTIVE}rare"
    items = items.rename(columns={"price": f"{ACTIVE}price"})
    items.head(2).assign(item_id=[f"={ACTIVE}", "new"]).to_csv(tmp_path / "new.csv", index=False)
    interactions.to_csv(tmp_path / "a.csv", index=False)
    items.to_csv(tmp_path / "b.csv", index=False)
    study = {
        "data": {"interactions": "a.csv", "items": "b.csv", "category": "genres"},
        "methods": [{"name": "content_knn", "label": ACTIVE}],
        "seeds": 1,
        "split": {"folds": 2},
        "tune": False,
    }
    (file := tmp_path / "study.yaml").write_text(yaml.safe_dump(study))
    out = tmp_path / "out"
    for status, *command in (
        (0, "check", file),
        (0, "run", file, "--serial", "--out", out),
        (0, "report", out),
        (0, "splits", file, "--out", tmp_path / ACTIVE),
        (0, "predict", out, tmp_path / "new.csv", "--method", ACTIVE, "--out", tmp_path / "top.csv"),
        (2, "predict", out, tmp_path / "new.csv", "--method", "other", "--out", tmp_path / "top.csv"),
    ):
        done = cli(*command)
        assert done.exit_code == status, done.output
        assert_inert(done)


@pytest.mark.parametrize("text", ["می\u200cخواهم", "हिन्दी", "👩\u200d🔬", "10\u00a0kg", "שלום"])
def test_ordinary_text_of_any_script_is_left_alone(text):
    assert visible(text) == text
