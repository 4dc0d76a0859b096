"""The one training loop, with its batches, losses, optimisers and checkpoints."""
