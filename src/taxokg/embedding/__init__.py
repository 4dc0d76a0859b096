"""Encoders, decoders, the models that only count, and the presets that name their combinations."""
