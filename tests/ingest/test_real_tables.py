import numpy as np
import pytest

from coldray.ingest.data_settings import DataSettings
from coldray.ingest.load import load_dataset


def settings_of(name, folder):
    if name == "ml-latest-small":
        return DataSettings(interactions=folder / "ratings.csv", items=folder / "movies.csv")
    if name == "online-retail":
        return DataSettings(interactions=folder / "sales.csv.gz", items=folder / "products.csv")
    return DataSettings(
        interactions={"path": str(folder / "ratings.dat"), "columns": ["user", "item", "rating", "time"]},
        items={"path": str(folder / "movies.dat"), "columns": ["item", "title", "genres"]},
        # Twelve of its ratings are zero.
        weight=None,
    )


@pytest.mark.parametrize(
    ("name", "counts", "features"),
    [
        ("ml-latest-small", (610, 9_724, 100_836, 100_836), "genres (tags), title (text), year (number)"),
        (
            "movietweetings-100k",
            (16_554, 10_506, 100_000, 100_000),
            "genres (tags), title (text), year (number)",
        ),
        ("online-retail", (4_335, 3_659, 396_370, 266_226), "Description (text), UnitPrice (number)"),
    ],
)
def test_a_real_dataset_gives_its_known_counts_and_no_warning(real_data, name, counts, features):
    dataset = load_dataset(settings_of(name, real_data / name), need_time=True)
    pairs = np.unique(dataset.events.item.astype(np.int64) << 32 | dataset.events.user)
    popularity = np.bincount(pairs >> 32, minlength=len(dataset.item_ids))
    assert (
        len(dataset.user_ids),
        np.count_nonzero(popularity),
        len(dataset.events.user),
        len(pairs),
    ) == counts
    assert dataset.reading.guessed["features"] == features
    assert dataset.reading.warnings + dataset.reading.suspects == []
