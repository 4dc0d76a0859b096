"""Ranks, metrics, and sheets for people to judge."""
