"""Phrases to vectors, with a pre-trained text model."""
