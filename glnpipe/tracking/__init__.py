"""Weights & Biases as a view of the results on disk: `runs` logs them, `workspace` lays out the dashboard."""
