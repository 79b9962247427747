"""What columns are usually called."""

import re
import unicodedata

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
        "score": "score scores prediction predictedscore pred relevance",
        "role": "role roles split set partition subset",
        "fingerprint": "fingerprint",
    }.items()
}
ID_NAMES = frozenset(SPELLINGS["user"] + SPELLINGS["item"] + SPELLINGS["id"])
KNOWN_NAMES = frozenset(name for spellings in SPELLINGS.values() for name in spellings)


def plain(name: str) -> str:
    """A name without its case, padding and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def words(name: str) -> list[str]:
    """The lower-case words of a name such as `numVotes` or `mean_rating`."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def is_row_number(name: str) -> bool:
    """Whether this is what exports call the column in which they number their rows."""
    return bool(re.fullmatch(r"(unnamed|(index)?level)\d+|index|idx|row(id|no|num|number)?|", plain(name)))
