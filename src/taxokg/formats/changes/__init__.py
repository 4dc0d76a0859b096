"""The changes alone: as KGCL, as a ROBOT template, or as a table for people to read."""
