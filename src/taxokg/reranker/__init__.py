"""The default model: signals from the graph and from text, the network that combines them, and their reasons."""
