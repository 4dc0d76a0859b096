"""Whether two names are one thing: a search for candidates, features of each pair, and a small network over them."""
