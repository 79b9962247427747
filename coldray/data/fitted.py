"""The former home of the encoders, until its importers name `coldray.data.encoders`."""

from coldray.data.encoders import Encoders, Labels

__all__ = ["Encoders", "Labels"]
