"""One file for each model, and one table of them in `registry`."""
