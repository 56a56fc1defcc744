"""Weights & Biases as a view of the results on disk.

A command tells its `runs.Tracker` what happens, which passes it on to a process of its own, the `sender`. There a
result becomes a `records.Record`, and an `upload.Upload` brings one W&B run up to date with it.
"""
