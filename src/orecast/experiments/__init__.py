"""The three published studies' own experiments, on any study."""
