"""Vector primitives and 8-bit products. Nothing here knows the model."""
