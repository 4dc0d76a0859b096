"""The metagraph of Chung and Whang (2021): affinity between entities, their clusters, and the graph of those."""
