"""The blind audit: samples, labels and rates."""
