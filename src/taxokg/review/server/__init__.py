"""The review page and the JSON API behind it."""

from taxokg.review.server.app import create_app, serve

__all__ = ["create_app", "serve"]
