"""The training loop of the embedding models: batches, negatives, losses, optimisers, checkpoints and workers."""
