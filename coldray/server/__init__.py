"""A saved model over HTTP. It needs the extra `serve`."""

from coldray.server.app import create_app

__all__ = ["create_app"]
