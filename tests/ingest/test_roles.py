"""Rival columns: the values decide and the rival is named, or the reading stops with a line for each."""

import numpy as np
import pandas as pd
import pytest

import coldray
from coldray.data.tokens import words_of
from coldray.errors import InputError
from tests.ingest.pasting import each_offered, events, followed, load, told

RNG = np.random.default_rng(0)
ROWS = 600
RELEASED = pd.Timestamp("2023-01-01") + pd.to_timedelta(RNG.integers(0, 700, 50), "D")
ITEMS = pd.DataFrame({"product_id": RNG.permutation(50) + 1, "genre": list("abcde") * 10, "added_at": RELEASED})
TAKEN = RNG.integers(0, 50, ROWS)
LOG = pd.DataFrame(
    {
        "customer_id": [f"c{n}" for n in RNG.integers(0, 40, ROWS)],
        "product_id": ITEMS["product_id"].to_numpy()[TAKEN],
        "stars": RNG.integers(1, 6, ROWS),
        "ordered_at": RELEASED[TAKEN] + pd.to_timedelta(RNG.integers(0, 60 * 86_400, ROWS), "s"),
    }
)


def days(low, high, rows=ROWS):
    return pd.to_timedelta(RNG.integers(low, high, rows), "D")


def of(column, values):
    return np.asarray(values)[pd.factorize(LOG[column])[0]]


SETTLED = {
    "user_id": LOG["customer_id"].where(RNG.random(ROWS) < 0.2).str.upper(),
    "visitor_id": LOG["customer_id"].where(RNG.random(ROWS) < 0.3, "guest"),
    "device_id": LOG["customer_id"] + RNG.choice(["a", "b"], ROWS),
    "account_id": "shop",
    "client_id": np.arange(ROWS),
    "session_id": np.arange(ROWS) // 3,
    "item_id": RNG.integers(1_000, 1_050, ROWS),
    "artist_id": [f"a{n % 7}" for n in TAKEN],
    "rating": of("product_id", RNG.uniform(1, 5, 50).round(1)),
    "weight": of("product_id", RNG.integers(1, 30, 50)),
    "liked": RNG.random(ROWS) < 0.8,
    "timestamp": LOG["ordered_at"] + days(1, 9),
    "date": LOG["ordered_at"].dt.normalize(),
    "local_date": (LOG["ordered_at"] - pd.Timedelta(hours=8)).dt.normalize(),
    "signup_date": of("customer_id", RELEASED[:40] - days(700, 900, 40)),
    "created_at": of("customer_id", RELEASED[:40] - days(700, 900, 40)),
    "lieferung": LOG["ordered_at"] + days(1, 9),
}
OPEN = {
    "member_id": ("user", RNG.integers(0, 40, ROWS)),
    "price_stars": ("weight", RNG.integers(1, 6, ROWS)),
    "event_date": ("time", LOG["ordered_at"] + days(-30, 30)),
    "besucht": ("time", LOG["ordered_at"] - days(2, 30)),
}
OF_ITEMS = {
    "id": np.arange(50) + 1,
    "sku": RNG.permutation(50) + 1,
    "release_date": RELEASED - days(900, 9_000, 50),
    "created_at": pd.Timestamp("2025-06-01") + days(0, 3, 50),
}


def read(log=LOG, items=ITEMS, **keys):
    return load({"interactions": log, "items": items, "features": {"genre": "category"}, **keys}, need_time=True)


def meaning(dataset):
    return events(dataset), dataset.released.tolist()


@pytest.mark.parametrize("decoy", SETTLED)
def test_a_decoy_that_the_values_tell_apart_changes_nothing(decoy):
    assert meaning(dataset := read(LOG.assign(**{decoy: SETTLED[decoy]}))) == meaning(read())
    assert decoy in str(dataset.reading.guessed) or decoy == "session_id"


@pytest.mark.parametrize("decoy", OF_ITEMS)
def test_so_does_one_among_the_items(decoy):
    assert meaning(dataset := read(items=ITEMS.assign(**{decoy: OF_ITEMS[decoy]}))) == meaning(read())
    assert decoy in str(dataset.reading.guessed)


@pytest.mark.parametrize("decoy", OPEN)
def test_where_the_values_cannot_tell_each_choice_has_a_line_that_works(decoy):
    (role, cells), data = OPEN[decoy], {"items": ITEMS}
    choices = each_offered(told(data | {"interactions": (log := LOG.assign(**{decoy: cells}))}, need_time=True))
    assert {role: decoy} in choices
    meanings = [meaning(read(log, **choice)) for choice in choices if choice[role]]
    assert len(meanings) == 2 and meanings.count(meaning(read())) == 1


def test_a_mean_rating_is_no_weight_until_it_is_named():
    data = {"interactions": LOG.drop(columns="stars").assign(rating=SETTLED["rating"]), "items": ITEMS}
    assert set(load(data).events.weight) == {1} and len(set(followed(data).events.weight)) > 10


def test_a_spreadsheets_day_numbers_are_asked_about_under_any_name_of_a_date():
    items = ITEMS.assign(added_at=(RELEASED - pd.Timestamp("1899-12-30")).days)
    assert "excel" in told({"interactions": LOG, "items": items}, need_time=True)
    assert meaning(read(items=items, time_format="excel")) == meaning(read())


def test_rows_that_a_flag_marks_as_regretted_can_be_left_out():
    data = {"interactions": LOG.assign(is_returned=LOG["stars"] < 3), "items": ITEMS}
    assert events(followed(data)) == events(load(data | {"interactions": LOG[LOG["stars"] >= 3]}))


def test_six_digits_may_be_a_date():
    log = LOG.assign(ordered_at=LOG["ordered_at"].dt.normalize())
    data = {
        "interactions": log.drop(columns="ordered_at").assign(date=log["ordered_at"].dt.strftime("%y%m%d").astype(int))
    }
    choice = each_offered(told(data | {"items": ITEMS}, need_time=True))[0]
    assert events(read(data["interactions"], **choice)) == events(read(log))


def test_variants_that_are_not_found_by_themselves_are_pointed_out():
    items = ITEMS.assign(family=ITEMS.index // 5, title=[f"a b{n // 5}" if n % 5 < 2 else None for n in range(50)])
    assert "`parent`" in told(data := {"interactions": LOG, "items": items.assign(title=items["title"] + " c d e f")})
    assert not told(data | {"parent": "family"})


def test_an_open_time_stops_no_study_that_does_not_read_it():
    assert (
        "`time` could be"
        in load({"interactions": LOG.assign(event_date=OPEN["event_date"][1]), "items": ITEMS}).reading.warnings[0]
    )


@pytest.mark.parametrize("seed", range(25))
def test_shuffled_columns_and_decoys_never_change_the_result_in_silence(seed):
    rng = np.random.default_rng(seed)

    def mixed(table, decoys):
        table = table.assign(**{name: cells for name, cells in decoys.items() if rng.random() < 0.3})
        return table[rng.permutation(table.columns)]

    log = mixed(LOG, SETTLED | ({name: cells for name, (_, cells) in OPEN.items()} if seed % 2 else {}))
    items, keys = mixed(ITEMS, OF_ITEMS), {}
    right = [{"user": "customer_id"}, {"weight": "stars"}, {"time": "ordered_at"}]
    while True:
        try:
            assert meaning(read(log, items, **keys)) == meaning(read())
            break
        except InputError as error:
            assert seed % 2, error
            keys |= next(choice for choice in each_offered(str(error)) if choice in right)


def test_columns_under_unknown_names_are_found_by_their_values():
    log = LOG.rename(columns={"product_id": "artikel", "ordered_at": "zeitpunkt"})
    items = ITEMS.rename(columns={"product_id": "nummer", "added_at": "erschienen"})
    assert meaning(read(log, items)) == meaning(read())
    unnamed = {"interactions": LOG.rename(columns={"customer_id": "kunde"}), "items": ITEMS}
    assert each_offered(told(unnamed)) == [{"user": "kunde"}]
    cookies = LOG.assign(kennung=LOG["customer_id"], customer_id=SETTLED["user_id"])
    assert meaning(read(cookies)) == meaning(read())


def test_the_person_behind_ids_that_are_made_for_each_order_is_the_user():
    log = LOG.assign(
        customer_unique_id=LOG["customer_id"], customer_id=LOG["customer_id"] + "-" + (LOG.index % 9).astype(str)
    )
    assert meaning(read(log)) == meaning(read())


def test_numbers_that_count_rows_do_not_stand_in_for_ids_that_are_spelled_otherwise():
    items = ITEMS.assign(id=np.arange(50) + 1, product_id=ITEMS["product_id"].map("{:04}".format))
    assert "leading zeros" in told({"interactions": LOG, "items": items})


@pytest.mark.parametrize(("name", "no", "yes"), [("voted_up", False, True), ("label", 0, 1), ("x", "Dislike", "Like")])
def test_a_thumb_down_is_no_interaction(name, no, yes):
    liked, log = LOG["stars"] > 2, LOG.drop(columns="stars")
    assert events(read(log.assign(**{name: np.where(liked, yes, no)}))) == events(read(log[liked]))


@pytest.mark.parametrize(
    ("one", "other"),
    [("İSTANBUL ILIK", "istanbul ılık"), ("ΚΑΦΕΣ", "καφές"), ("ЕЛКА", "ёлка"), ("كِتَاب", "كتاب"), ("ＴＶ", "tv")],
)
def test_capitals_and_optional_marks_make_no_other_word(one, other):
    assert (found := words_of([one, other]))[0] == found[1] != []


def test_scripts_without_spaces_keep_the_order_of_their_letters():
    tokyo, kyoto, book, of_book = map(set, words_of(["東京", "京東", "도서관", "도서관에서"]))
    assert tokyo != kyoto and book & of_book


def test_check_shows_each_role_as_read_on_one_screen():
    found = coldray.check(LOG.assign(date=SETTLED["date"]), ITEMS, methods=["random"])
    assert found.roles.loc["time", "column"] == "ordered_at" and "date" in found.roles.loc["time", "rivals"]
    assert f"{LOG['ordered_at'][0]:%Y-%m-%d %H:%M}" in str(found) and len(str(found).splitlines()) <= 30
    assert "ordered_at" in found.study and "The rows that are used" in found.details
