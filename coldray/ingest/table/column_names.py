"""The usual names of columns, and the words in them."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

# Each role's spellings, as `plain` gives them, the likeliest first.
_USER = """userid user customerid customer clientid client visitorid memberid accountid profileid reviewerid
    shopperid buyerid uid useridx username custid customerno customernumber"""
_ITEM = """itemid item movieid productid stockcode sku articleid bookid trackid songid videoid contentid
    gameid animeid recipeid businessid newsid artistid filmid listingid skuid parentasin asin isbn iid itemidx
    productcode itemcode itemno itemnumber product movie article book track song film"""
SPELLINGS: dict[str, tuple[str, ...]] = {
    role: tuple(spellings.split())
    for role, spellings in {
        "user": _USER,
        "item": _ITEM,
        "id": "id",
        "weight": "rating weight ratings weights userrating bookrating ratingvalue starrating",
        "quantity": "quantity qty orderquantity orderqty quantityordered",
        "time": """timestamp time datetime date ts eventtime eventtimestamp eventdate invoicedate lastwatchdt
            orderdate purchasedate transactiondate tdat ratedat ratingtimestamp unixreviewtime reviewdate
            unixtime timestampms createdat dt""",
        "released": "released releasedate releasedat releasedon launchdate launched availablefrom",
        "category": "genres genre category categories categoryname productcategory maincategory categoryid",
        "title": """title name itemname productname itemtitle producttitle movietitle booktitle prodname trackname
            headline description""",
        "score": "score scores prediction predictedscore pred relevance",
        "role": "role roles split set partition subset",
        "fingerprint": "fingerprint",
    }.items()
}
ID_NAMES = frozenset(SPELLINGS["user"] + SPELLINGS["item"] + SPELLINGS["id"])
# Those that mark a row as the header. A cell of data can well be "name".
KNOWN_NAMES = frozenset(name for role, spellings in SPELLINGS.items() if role != "title" for name in spellings)


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# What an id can be the id of, the likeliest first.
_PEOPLE = """user usr customer cust client person visitor member account profile reviewer shopper buyer consumer reader
    viewer listener player subscriber student learner guest rater purchaser patron household"""
_THINGS = """item product prod sku asin isbn article content movie film book track song video game anime recipe business
    news listing title show series episode album podcast course lesson job post document doc paper app offer goods
    stock venue place poi restaurant hotel story asset beer wine artist"""
_NOUNS = {"user": _PEOPLE.split(), "item": _THINGS.split()}
ID_WORDS = word_set("id ids uid uuid guid idx index key code no nr num number ref hash pk fk sk identifier")
_AROUND_IDS = word_set("hashed anon anonymous unique pseudo raw encoded enc mapped original external internal str int")
WHEN = word_set("time timestamp date datetime ts dt at on when epoch unix utc ms millis gmt day")
_CLOCKS = WHEN - word_set("utc ms gmt day")
# Words for another moment than that of an event.
OTHER_MOMENTS = word_set(
    """birth born dob signup registration registered joined updated update modified ingested ingestion loaded load
    exported export synced etl processed expiry expires expiration release released spent duration total delivery
    delivered shipped shipping ship due limit deadline estimated expected promised approved returned refunded cancelled
    session first previous prev next"""
)
_APPEARING = word_set(
    """released release launch launched created creation create added add listed listing published publish
    publication pub available availability inserted insert uploaded upload posted post introduced live onboarded
    premiere premiered seen"""
)
_NO_RATING = word_set("count num n number total avg average mean id date time timestamp age content imdb text")


@lru_cache(maxsize=1 << 15)
def plain(name: str) -> str:
    """A name without its case, padding and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def words(name: str) -> list[str]:
    """The lower-case words of a name such as `numVotes` or `mean_rating`."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{2})", " ", name).casefold())


def is_row_number(name: str) -> bool:
    """Whether this is what exports call the column in which they number their rows."""
    return bool(re.fullmatch(r"(unnamed|(index)?level)\d+|index|idx|row(id|no|num|number)?|", plain(name)))


def names_an_id(name: str) -> bool:
    """Whether a cell of a header names users, items or ids."""
    return plain(name) in ID_NAMES or any(noun_of_id(name, role, sure=True) for role in _NOUNS)


def named_as(role: str, names: Iterable[str]) -> list[str]:
    """The names that are usual for a role, then those whose words fit it. Their order in the table does not count."""
    names = sorted(names)
    usual = [name for name in names if plain(name) in SPELLINGS[role]]
    return list(
        dict.fromkeys([*sorted(usual, key=lambda name: SPELLINGS[role].index(plain(name))), *by_words(role, names)])
    )


def by_words(role: object, names: Iterable[str]) -> list[str]:
    """The names whose words fit a role, the likeliest first. For any role but an id, the values must fit too."""
    names = sorted(names)
    if isinstance(role, str) and role in _NOUNS:
        nouns = {name: noun for name in names if (noun := noun_of_id(name, role))}
        return sorted(nouns, key=lambda name: (_NOUNS[role].index(nouns[name]), len(words(name))))
    return sorted((name for name in names if _fits(role, set(words(name)))), key=lambda name: len(words(name)))


def noun_of_id(name: str, role: str, sure: bool = False) -> str | None:
    """The noun in an id's name: `person` for authorPersonId or personid. Unless `sure`, a bare noun will do."""
    if len(name) > 60:
        return None
    parts = [word for word in words(name) if word not in _AROUND_IDS]
    if len(parts) == 1 and (joined := re.fullmatch(r"(\w{3,}?)(uuid|idx|ids?|key|code|no)", parts[0])):
        parts = list(joined.groups())
    nouns = [word for word in parts if word not in ID_WORDS]
    # num_users counts them, and a title is no id unless it says so.
    says_id = bool(parts) and (parts[-1] in (*ID_WORDS, "sku", "asin", "isbn") or parts[0] in ("id", "fk"))
    if not nouns or not (says_id or (len(parts) == 1 and not sure and parts[0] not in ("title", "content", "stock"))):
        return None
    return next((noun for noun in (nouns[-1], nouns[-1].removesuffix("s")) if noun in _NOUNS[role]), None)


def _fits(role: object, name: set[str]) -> bool:
    match role:
        case "weight":
            own = name - {"user", "my", "review", "reviews", "given", "value"}
            is_score = own in ({"rate"}, {"overall"}, {"overall", "score"}) or (own == {"score"} and own != name)
            return is_score or (bool(name & {"rating", "ratings", "stars", "star"}) and not name & _NO_RATING)
        case "quantity":
            return bool(name & {"quantity", "qty"}) and not name & {"stock", "available", "total"}
        case "time":
            return bool(name & _CLOCKS) and not name & OTHER_MOMENTS
        case "released":
            others = name - _APPEARING - WHEN - {"first", "from", "since", "of", "go", "details", "meta", "metadata"}
            usual = others <= {*_NOUNS["item"], "catalog", "catalogue", "record", "original"}
            return bool(name & _APPEARING) and usual and ("seen" not in name or "first" in name)
        case "category":
            return bool(name & {"genre", "genres", "category", "categories"}) and not any(map(str.isdigit, name))
    return False
