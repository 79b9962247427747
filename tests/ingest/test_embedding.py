"""Features of kind `embedding`. One test runs a real model, and the others a stand-in that counts letters."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import yaml

import coldray
from coldray.ingest.embedding import texts as encoding
from coldray.ingest.embedding.models import ENGLISH, MULTILINGUAL, default_model, full_name
from coldray.ingest.embedding.revisions import needed_files, pinned_revision
from coldray.ingest.embedding.vector_cache import cache_file, cached_vectors, keep_vectors
from coldray.study.config.file import read_study_file
from coldray.utils import extras
from tests.support import cli, plan_of, quick, split_of

COMMIT = "0" * 40


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("COLDRAY_CACHE", str(tmp_path / "cache"))


def letters(texts):
    return np.array(
        [[text.count(letter) for letter in "abcdefghijklmnopqrstuvwxyz0123456789"] for text in texts], float
    )


@pytest.fixture
def stand_in(monkeypatch):
    """Takes the place of the library and of the hub. `seen` lists the texts that it was given."""
    model = SimpleNamespace(seen=[], error=0.0, commit=COMMIT)

    def encode(texts):
        model.seen += texts
        return letters(texts) + model.error

    model.load_encoder = lambda *given: encode
    monkeypatch.setitem(sys.modules, "coldray.ingest.embedding.sentence_model", model)
    monkeypatch.setitem(extras.EXTRAS, "text", "json")
    monkeypatch.setitem(sys.modules, "py3langid", SimpleNamespace(classify=lambda text: ("en", 0)))
    hub = SimpleNamespace(model_info=lambda *given, **options: SimpleNamespace(sha=model.commit))
    monkeypatch.setitem(sys.modules, "huggingface_hub", hub)
    return model


def meaning(**keys):
    return {"meaning": {"kind": "embedding", "column": "title", **keys}}


def model_folder(path, weights="first"):
    path.mkdir(parents=True, exist_ok=True)
    (path / "config.json").write_text("{}")
    (path / "model.safetensors").write_text(weights)
    return path


def test_it_gives_the_numbers_of_the_same_vectors_in_a_column_and_encodes_each_text_once(tables, stand_in, capsys):
    interactions, items = tables
    items = items.assign(title=["", None, *items["title"][:100], *items["title"][:138]])
    given = items.assign(meaning=list(letters(items["title"].fillna(""))))
    settings = {"methods": ["linmap", "kernel_ridge"], "folds": 2}
    expected = quick((interactions, given), features={"meaning": "vector"}, **settings).per_split()
    for _ in range(2):
        assert quick((interactions, items), features=meaning(), **settings).per_split().equals(expected)
    assert sorted(stand_in.seen) == sorted(set(items["title"][2:])) and capsys.readouterr().err == ""


def test_the_saved_study_pins_the_revision_and_predict_encodes_only_the_new_texts(
    files, tables, stand_in, tmp_path, monkeypatch
):
    quick(files, features=meaning(), folds=2, out=tmp_path / "out")
    saved = yaml.safe_load((tmp_path / "out" / "study.yaml").read_text())["data"]["features"]
    assert saved == meaning(model=ENGLISH, revision=COMMIT)
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    stand_in.seen.clear()
    new = tables[1].head(3).assign(item_id=["a", "b", "c"], title=["a new one", tables[1]["title"][0], ""])
    assert len(coldray.load(tmp_path / "out").predict(new, method="linmap", top=2)) == 6
    assert stand_in.seen == ["a new one"]


def test_the_fingerprint_follows_the_texts_and_the_revision_and_not_the_last_bits(tables, stand_in):
    first = plan_of(tables, features=meaning())
    cache_file().unlink()
    stand_in.error = 1e-5
    again = plan_of(tables, features=meaning())
    assert not np.array_equal(*(plan.dataset.features[0].values for plan in (first, again)))
    retitled = tables[0], tables[1].assign(title=tables[1]["title"] + "!")
    others = plan_of(retitled, features=meaning()), plan_of(tables, features=meaning(revision="1" * 40))
    assert first.fingerprint == again.fingerprint not in [plan.fingerprint for plan in others]


def test_with_everything_cached_neither_torch_nor_the_hub_is_imported(files, stand_in):
    plan_of(files, features=meaning())
    program = (
        "import sys; from coldray.ingest.load import load_dataset;"
        "from coldray.ingest.data_settings import DataSettings;"
        f"settings = DataSettings(interactions={files[0]!r}, items={files[1]!r}, features={meaning(model=ENGLISH)});"
        "load_dataset(settings, need_time=False);"
        "assert not {'torch', 'huggingface_hub', 'sentence_transformers'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_run_that_is_stopped_keeps_what_it_had_encoded(tables, stand_in, monkeypatch):
    monkeypatch.setattr(encoding, "_SAVED_AT_ONCE", 50)
    working = stand_in.load_encoder

    def stopped(texts):
        if len(stand_in.seen) >= 100:
            raise KeyboardInterrupt
        return working()(texts)

    stand_in.load_encoder = lambda *given: stopped
    with pytest.raises(KeyboardInterrupt):
        plan_of(tables, features=meaning())
    stand_in.load_encoder = working
    plan_of(tables, features=meaning())
    assert sorted(stand_in.seen) == sorted(set(tables[1]["title"]))


def test_writers_at_the_same_time_all_end_with_the_same_vectors():
    texts = list(map(str, range(300)))

    def write(writer):
        for first in range(0, 300, 60):
            keep_vectors(COMMIT, texts[first : first + 60], np.full((60, 8), writer))
        return np.array(list(cached_vectors(COMMIT, texts).values()))

    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(write, range(4)))
    assert found[0].shape == (300, 8) and all(np.array_equal(one, found[0]) for one in found)


def test_a_folder_is_found_beside_the_study_file_and_a_change_of_its_files_is_refused(tables, stand_in, tmp_path):
    folder = model_folder(tmp_path / "studies" / "models" / "mine")
    features = meaning(model="models/mine") | {"other": {"kind": "embedding", "model": "someone/model"}}
    (study := tmp_path / "studies" / "study.yaml").write_text(
        yaml.dump({"data": {"items": "a.csv", "features": features}})
    )
    data = read_study_file(str(study), str(tmp_path))["data"]
    assert [one["model"] for one in data["features"].values()] == [str(folder), "someone/model"]
    assert data["items"] == str(tmp_path / "a.csv")

    revision = plan_of(tables, features=meaning(model=folder)).study.data.features["meaning"].revision
    assert pinned_revision(str(model_folder(tmp_path / "copy")), revision, "") == revision
    with pytest.raises(coldray.InputError, match="are not those of revision"):
        plan_of(tables, features=meaning(model=model_folder(folder, "second"), revision=revision))


def test_check_suggests_a_line_that_works_when_pasted(tables, files, stand_in, tmp_path):
    tables[1].rename(columns={"title": "no: title"}).assign(name=[f"{n}x{'y' * (n % 9)} z" for n in range(240)]).to_csv(
        tmp_path / "items.csv", index=False
    )
    printed = cli("check", "--full", files[0], tmp_path / "items.csv").stdout
    advice, study = printed.split("# A study file to start from")
    (line,) = [line for line in advice.splitlines() if "kind: embedding" in line]
    assert "no: title" in line and not stand_in.seen
    (tmp_path / "study.yaml").write_text(study.replace("  features:\n", f"  features:\n{line}\n"))
    done = cli("check", "--full", tmp_path / "study.yaml")
    assert done.exit_code == 0 and "Add this under" not in done.stdout
    assert f"encoding {len(stand_in.seen)} texts" in done.stderr and "encoding" not in done.stdout


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (meaning(), r'features.meaning needs the extra `text`.*pip install "coldray\[text\]"'),
        (meaning(revision=COMMIT), "needs the extra `text`"),
        (meaning(model="./nowhere"), "nowhere is no folder with a model"),
        ({"title": {"kind": "text", "model": "a/b"}}, "goes with kind: embedding"),
    ],
)
def test_what_cannot_be_encoded_gets_a_message(tables, monkeypatch, features, message):
    monkeypatch.setitem(extras.EXTRAS, "text", "not_installed")
    with pytest.raises(coldray.InputError, match=message):
        plan_of(tables, features=features)


def test_a_model_that_cannot_be_fetched_or_a_damaged_cache_gets_a_message(tables, monkeypatch):
    monkeypatch.setattr(pytest.importorskip("huggingface_hub.constants"), "HF_HUB_OFFLINE", True)
    with pytest.raises(coldray.InputError, match=r"cannot fetch the model 'someone/model'.*give a folder"):
        plan_of(tables, features=meaning(model="someone/model"))
    cache_file().write_text("no database" * 100)
    with pytest.raises(coldray.InputError, match="Remove it if it is damaged, or set COLDRAY_CACHE"):
        plan_of(tables, features=meaning())


def test_code_is_never_fetched_and_pickles_only_for_want_of_safetensors():
    needed = ["config.json", "model.safetensors", "vocab.txt", "2_Dense/pytorch_model.bin"]
    assert needed_files([*needed, "pytorch_model.bin", "modeling.py", "onnx/model.onnx"]) == needed


@pytest.mark.parametrize(
    "files",
    [
        {"modules.json": [{"idx": 0, "name": "0", "path": "", "type": "own.Own"}]},
        {"config.json": {"model_type": "own", "auto_map": {"AutoConfig": "own.Own", "AutoModel": "own.Own"}}},
    ],
)
def test_a_models_own_code_is_never_run(tables, tmp_path, files):
    pytest.importorskip("sentence_transformers")
    folder = model_folder(tmp_path / "model")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()\nclass Own: pass\n")
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    with pytest.raises(coldray.InputError, match="code of its own, which coldray never runs"):
        plan_of(tables, features=meaning(model=folder))
    assert not (tmp_path / "ran").exists()


def test_the_default_model_brings_texts_together_that_share_a_meaning_and_no_word(tables, capfd):
    hub = pytest.importorskip("huggingface_hub")
    try:
        hub.model_info(ENGLISH, timeout=10)
    except Exception as error:
        pytest.skip(f"the model hub cannot be reached: {type(error).__name__}")
    titles = ["Cheap flights", "Low-cost air travel", "Chocolate cake recipe", "Baking brownies", ""]
    items = tables[1].assign(title=pd.Series(titles * 48))
    plan = plan_of((tables[0], items), features=meaning())
    by_id = dict(zip(plan.dataset.item_ids, plan.dataset.features[0].values, strict=True))
    vectors = np.array([by_id[str(one)] for one in items["item_id"][:5]])
    assert (vectors @ vectors.T - 2 * np.eye(5))[:4].argmax(axis=1).tolist() == [1, 0, 3, 2] and not vectors[4].any()
    (block,) = split_of(plan)[0].warm.content.blocks
    assert (block.kind, block.values.shape[1], capfd.readouterr().err) == ("vector", 384, "")


TITLES = {
    "en": ["Cheap flights to the south", "A recipe for chocolate cake", "How to mend a bicycle"],
    "de": ["Billige Flüge in den Süden", "Ein Rezept für Schokoladenkuchen", "Wie man ein Fahrrad repariert"],
    "ru": ["Дешёвые авиабилеты на юг", "Рецепт шоколадного торта", "Как починить велосипед"],
    "zh": ["飞往南方的廉价航班", "巧克力蛋糕的做法", "如何修理自行车"],
    "th": ["ตั๋วเครื่องบินราคาถูก", "สูตรเค้กช็อกโกแลต", "วิธีซ่อมจักรยาน"],
}


def titles_in(language):
    return [f"{title} {number}" for number in range(10) for title in TITLES[language]]


@pytest.mark.parametrize("language", TITLES)
def test_the_default_model_is_multilingual_unless_the_text_is_english(language):
    pytest.importorskip("py3langid")
    assert default_model(titles_in(language) + titles_in("en"), "") == (ENGLISH if language == "en" else MULTILINGUAL)


def test_a_model_that_cannot_read_the_text_is_refused():
    transformers, hub = pytest.importorskip("transformers"), pytest.importorskip("huggingface_hub")
    from coldray.ingest.embedding.sentence_model import _refuse_unread

    try:
        hub.model_info(ENGLISH, timeout=10)
    except Exception as error:
        pytest.skip(f"the model hub cannot be reached: {type(error).__name__}")
    english, multilingual = map(transformers.AutoTokenizer.from_pretrained, (ENGLISH, MULTILINGUAL))
    for language in ("ru", "zh", "th"):
        _refuse_unread(multilingual, titles_in(language), "it", "")
        with pytest.raises(coldray.InputError, match=f"cannot read 100% .*{MULTILINGUAL}"):
            _refuse_unread(english, titles_in(language), "it", "")


def test_a_bare_name_is_read_as_the_library_reads_it():
    pytest.importorskip("sentence_transformers")
    assert [full_name(name, "") for name in ("all-MiniLM-L6-v2", "bert-base-uncased")] == [ENGLISH, "bert-base-uncased"]


def test_e5_gets_the_prompt_of_its_card_in_the_study_and_in_its_model(tables, stand_in):
    model = quick(tables, features=meaning(model="intfloat/e5-small-v2"), folds=2).fit()
    model.scores(tables[1].head(1).assign(item_id="x", title="Never seen"))
    assert all(text.startswith("query: ") for text in stand_in.seen) and stand_in.seen[-1] == "query: Never seen"
