"""The default model: retrieve a shortlist, describe each candidate by features, rank them and calibrate."""
