"""What runs and studies leave on disk, and the metrics that they are scored by."""
