"""One recipe for each public dataset."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from coldray.errors import InputError, suggest
from coldray.ingest.infer.feature_kinds import YEAR_IN_TITLE
from coldray.ingest.io.reader import read_table
from coldray.ingest.table_sources import TableFile


@dataclass(frozen=True)
class Download:
    """A file at its publisher's address. Of a zip archive, only the `members` are kept, whatever folder they are in."""

    url: str
    checksum: str | None = None
    members: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


@dataclass(frozen=True)
class Recipe:
    """A public dataset: its `downloads`, and the `data` section that reads them, with their names as paths.

    `prepare` makes more tables, by name, from the files.
    """

    about: str
    downloads: tuple[Download, ...]
    data: dict[str, Any]
    licence: str
    citation: str
    prepare: Callable[[dict[str, Path]], dict[str, pd.DataFrame]] | None = None
    settings: dict[str, Any] = field(default_factory=lambda: {"split": {"min_interactions": 5}})


_EVENTS = ["user_id", "item_id", "rating", "timestamp"]
_FILMS = {"genres": "tags", "title": "text", "year": {"kind": "number", "column": "title", "extract": YEAR_IN_TITLE}}
_GENRES = """unknown Action Adventure Animation Children's Comedy Crime Documentary Drama Fantasy Film-Noir Horror
    Musical Mystery Romance Sci-Fi Thriller War Western"""
_NO_LICENCE = "None is stated. It is published for research."


def _dat_files(**encoding: str) -> dict[str, Any]:
    return {
        "interactions": {"path": "ratings.dat", "separator": "::", "columns": _EVENTS},
        "items": {"path": "movies.dat", "separator": "::", "columns": ["item_id", "title", "genres"], **encoding},
    }


def _movielens(name: str, about: str, md5: str | None, tables: dict[str, Any] | None = None) -> Recipe:
    data: dict[str, Any] = {"interactions": {"path": "ratings.csv"}, "items": {"path": "movies.csv"}}
    data |= {"features": _FILMS, **(tables or {})}
    members = data["interactions"]["path"], data["items"]["path"]
    return Recipe(
        f"MovieLens, {about}",
        (Download(f"https://files.grouplens.org/datasets/movielens/{name}.zip", md5 and f"md5:{md5}", members),),
        data | {"category": "genres"},
        "For research, with acknowledgement. Commercial use needs GroupLens's permission, and so does passing on most "
        "sizes. The terms are in its README, at https://grouplens.org/datasets/movielens/",
        "F. M. Harper and J. A. Konstan (2015). The MovieLens Datasets: History and Context. ACM TiiS 5(4).",
    )


def _movietweetings(folder: str, about: str) -> Recipe:
    home = f"https://raw.githubusercontent.com/sidooms/MovieTweetings/master/{folder}"
    return Recipe(
        f"MovieTweetings, {about}",
        (Download(f"{home}/ratings.dat"), Download(f"{home}/movies.dat")),
        # Ratings start at 0, and a film rated 0 was still watched.
        _dat_files() | {"weight": None, "category": "genres", "features": _FILMS},
        "MIT.",
        "S. Dooms, T. De Pessemier and L. Martens (2013). MovieTweetings: a Movie Rating Dataset Collected From "
        "Twitter. CrowdRec workshop at RecSys.",
    )


def _retail_tables(files: dict[str, Path]) -> dict[str, pd.DataFrame]:
    """Each product's first description and price. Codes that do not start with five digits are postage and fees."""
    sales = pd.read_excel(
        files["Online Retail.xlsx"], dtype={"StockCode": str, "Description": str, "CustomerID": "Int64"}
    )
    sold = sales[sales["StockCode"].str.match(r"\d{5}") & (sales["Quantity"] > 0) & sales["CustomerID"].notna()]
    products = sold.sort_values("InvoiceDate", kind="stable").groupby("StockCode")[["Description", "UnitPrice"]].first()
    return {
        "sales.csv": sales[["CustomerID", "StockCode", "Quantity", "InvoiceDate"]],
        "products.csv": products.reset_index(),
    }


def _citeulike_articles(files: dict[str, Path]) -> dict[str, pd.DataFrame]:
    """The articles' table. raw-data.csv counts them from 1, and users.dat from 0."""
    raw = read_table(TableFile(path=str(files["raw-data.csv"]), encoding="latin-1"), "items")
    columns = {"title": raw.text("raw.title"), "abstract": raw.text("raw.abstract")}
    return {"articles.csv": pd.DataFrame({"item_id": raw.numbers("doc.id").astype(int) - 1, **columns})}


_UCSD = "https://mcauleylab.ucsd.edu/public_datasets/data"
_SNAP = "https://snap.stanford.edu/data/amazon/productGraph/categoryFiles"
_OLD_REVIEWS = {"user": "reviewerID", "item": "asin", "weight": "overall", "time": "unixReviewTime"}
# By year: the reviews, the products, the reviews' columns, the features beside title and description, and the paper.
_AMAZON: dict[str, tuple[str, str, dict[str, str], dict[str, str], str]] = {
    "2014": (
        _SNAP + "/reviews_{}.json.gz",
        _SNAP + "/meta_{}.json.gz",
        _OLD_REVIEWS,
        {"categories": "tags"},
        "J. McAuley, C. Targett, Q. Shi and A. van den Hengel (2015). Image-based Recommendations on Styles and "
        "Substitutes. SIGIR.",
    ),
    "2018": (
        _UCSD + "/amazon_v2/categoryFiles/{}.json.gz",
        _UCSD + "/amazon_v2/metaFiles2/meta_{}.json.gz",
        _OLD_REVIEWS,
        {"category": "tags", "brand": "category"},
        "J. Ni, J. Li and J. McAuley (2019). Justifying Recommendations using Distantly-Labeled Reviews and "
        "Fine-Grained Aspects. EMNLP.",
    ),
    "2023": (
        _UCSD + "/amazon_2023/raw/review_categories/{}.jsonl.gz",
        _UCSD + "/amazon_2023/raw/meta_categories/meta_{}.jsonl.gz",
        {"user": "user_id", "item": "parent_asin", "weight": "rating", "time": "timestamp"},
        {"categories": "tags", "store": "category"},
        "Y. Hou, J. Li, Z. He, A. Yan, X. Chen and J. McAuley (2024). Bridging Language and Items for Retrieval and "
        "Recommendation. arXiv:2403.03952.",
    ),
}


def _amazon(year: str, category: str) -> Recipe:
    reviews, products, roles, labels, citation = _AMAZON[year]
    downloads = Download(reviews.format(category)), Download(products.format(category))
    features = {"title": "text", "description": "text", **labels}
    tables = {
        "interactions": {"path": downloads[0].name, "fields": list(roles.values())},
        "items": {"path": downloads[1].name, "fields": [roles["item"], *features]},
    }
    data = {**tables, **roles, "category": None, "features": features}
    return Recipe(f"Amazon reviews of {year}, in one category", downloads, data, _NO_LICENCE, citation)


_CITEULIKE = "https://raw.githubusercontent.com/js05212/citeulike-a/master"
_KION = "https://github.com/irsafilo/KION_DATASET/raw/f69775be31fa5779907cf0a92ddedb70037fb5ae/data_en.zip"
_ML_100K = {
    "interactions": {"path": "u.data", "separator": "\t", "columns": _EVENTS},
    "items": {
        "path": "u.item",
        "separator": "|",
        "columns": ["item_id", "title", "in_cinemas", "on_video", "url", *_GENRES.split()],
        "encoding": "latin-1",
        "quote": None,
    },
    "features": _FILMS | {"genres": {"kind": "tags", "columns": _GENRES.split()}},
}
_ML_1M = _dat_files(encoding="latin-1")
RECIPES = {
    "ml-100k": _movielens("ml-100k", "100,000 ratings", "0e33842e24a9c977be4e0107933c0723", _ML_100K),
    "ml-1m": _movielens("ml-1m", "1 million ratings", "c4d9eecfca2ab87c1945afe126590906", _ML_1M),
    "ml-10m": _movielens("ml-10m", "10 million ratings", "ce571fd55effeba0271552578f2648bd", _dat_files()),
    "ml-20m": _movielens("ml-20m", "20 million ratings", "cd245b17a1ae2cc31bb14903e1204af3"),
    "ml-25m": _movielens("ml-25m", "25 million ratings", "6b51fb2759a8657d3bfcbfc42b592ada"),
    "ml-32m": _movielens("ml-32m", "32 million ratings", "d472be332d4daa821edc399621853b57"),
    "ml-latest-small": _movielens("ml-latest-small", "a small set that may change", None),
    "ml-latest": _movielens("ml-latest", "the full set, which changes", None),
    **{
        f"movietweetings-{size}k": _movietweetings(f"snapshots/{size}K", f"{size},000 ratings")
        for size in (10, 50, 100, 200)
    },
    "movietweetings": _movietweetings("latest", "the full set"),
    "online-retail": Recipe(
        "Online Retail, a year of a shop's sales",
        (
            Download(
                "https://archive.ics.uci.edu/static/public/352/online+retail.zip",
                "sha256:f5385cbb54bbebf7196389109c6b0621faab0c304e3702548165e71c84aede8b",
                ("Online Retail.xlsx",),
            ),
        ),
        {
            "interactions": {"path": "sales.csv"},
            "items": {"path": "products.csv"},
            "features": {"Description": "text", "UnitPrice": "number"},
        },
        "CC BY 4.0.",
        "D. Chen (2015). Online Retail. UCI Machine Learning Repository. doi:10.24432/C5BW33.",
        _retail_tables,
    ),
    "citeulike-a": Recipe(
        "citeulike-a, saved articles with titles and abstracts",
        (Download(f"{_CITEULIKE}/users.dat"), Download(f"{_CITEULIKE}/raw-data.csv")),
        {
            "interactions": {"path": "users.dat", "format": "lists", "starts_with": "count"},
            "items": {"path": "articles.csv"},
            "features": {"title": "text", "abstract": "text"},
        },
        _NO_LICENCE,
        "H. Wang, B. Chen and W.-J. Li (2013). Collaborative Topic Regression with Social Regularization for Tag "
        "Recommendation. IJCAI.",
        _citeulike_articles,
        {},
    ),
    "kion": Recipe(
        "KION, a streaming service's views, with English descriptions",
        (Download(_KION, None, ("interactions.csv", "items_en.csv")),),
        {
            "interactions": {"path": "interactions.csv"},
            "items": {"path": "items_en.csv"},
            "weight": "watched_pct",
            "min_weight": 10,
            "category": "genres",
            "features": {
                **{name: {"kind": "tags", "separator": ","} for name in ("genres", "keywords")},
                **dict.fromkeys(("title", "description"), "text"),
            },
        },
        "Its README states none. See https://github.com/irsafilo/KION_DATASET",
        "A. Petrov, I. Safilo, D. Tikhonovich and D. Ignatov (2022). MTS Kion Implicit Contextualised Sequential "
        "Dataset for Movie Recommendation. CARS workshop at RecSys.",
        # Confidence in `als` is alpha times the percentage watched.
        settings={
            "split": {"min_interactions": 5},
            "donors": [{"name": "als", "params": {"alpha": 0.1}}],
            "max_users": 50_000,
        },
    ),
}


def find_recipe(name: str) -> Recipe:
    if found := re.fullmatch(rf"amazon-({'|'.join(_AMAZON)})-([A-Za-z][A-Za-z_]{{0,80}})", name):
        return _amazon(*found.groups())
    if name.lower() not in RECIPES:
        names = [*RECIPES, *(f"amazon-{year}-Video_Games" for year in _AMAZON)]
        raise InputError(f"There is no public dataset {name[:80]!r}. {suggest(name, names)}")
    return RECIPES[name.lower()]


def catalogue() -> dict[str, str]:
    """A short description of each dataset, by name."""
    amazon = {
        f"amazon-{year}-CATEGORY": f"Amazon reviews of {year}, in a category such as Video_Games" for year in _AMAZON
    }
    return {name: recipe.about for name, recipe in RECIPES.items()} | amazon
