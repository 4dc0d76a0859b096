"""The curator's loop: suggestions, decisions, the review page, `update` and `export`."""
