"""The learners that a GLN is compared with."""
