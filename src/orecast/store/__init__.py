"""A study's store: its data with every revision, its fitted models, and the ledger of issued forecasts."""
