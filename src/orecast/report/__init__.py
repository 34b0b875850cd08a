"""Charts and the files that a run writes."""
