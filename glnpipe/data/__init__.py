"""Data sets, encoders, and the cache of features that they make together."""
