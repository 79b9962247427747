"""The bodies of requests: the arguments of a model's calls, within the limits of a server."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from coldray.limits import LIMITS

Id = str | int
Ids = list[Id] | None
Top = Annotated[int, Field(ge=1, le=LIMITS["places in a list over HTTP"])]
History = Annotated[list[Id | dict[str, Any]], Field(max_length=LIMITS["rows in a history"])] | None
Rows = Annotated[list[dict[str, Any]], Field(max_length=LIMITS["rows in a request"])]
Label = str | int | float | bool


class _Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    at: str | None = None


class _ListBody(_Body):
    top: Top = 10
    only: Ids = None
    exclude: Ids = None
    where: dict[str, list[Label] | Label] | None = None


class Recommend(_ListBody):
    """The arguments of `Model.recommend`."""

    user: Id | None = None
    history: History = None
    new: bool = False
    slots: Annotated[int, Field(ge=0, le=LIMITS["places in a list over HTTP"])] | None = None


class Similar(_ListBody):
    """The arguments of `Model.similar`."""

    item: Id


class Explain(_Body):
    """The arguments of `Model.explain`."""

    user: Id | None = None
    item: Id
    history: History = None
