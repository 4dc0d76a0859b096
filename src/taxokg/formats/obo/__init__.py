"""OBO files: reading them, editing them in place, and writing them anew."""
