"""The schema of a saved model: all that it may consist of, by tag.

Tags and field names are the format, and no refactor touches them. A class that moves gets a new `home`, and a field
that is renamed gets a line in `attributes`. Any other change needs a migration.
"""

from typing import Any

from coldray.serving.schema.encoder_tags import ENCODER_TAGS
from coldray.serving.schema.model_tags import MODEL_TAGS
from coldray.serving.schema.transfer_tags import TRANSFER_TAGS

SCHEMA = MODEL_TAGS | ENCODER_TAGS | TRANSFER_TAGS
_TAG_AT = {f"coldray.{record.home}": tag for tag, record in SCHEMA.items()}


def tag_of(value: Any) -> str | None:
    """The tag of a class or function, if it has one."""
    return _TAG_AT.get(f"{value.__module__}:{value.__qualname__}")
