"""Knowledge bases as integer arrays, and what can be done to them without a model."""
