"""The daily job: take in what is new, score what has come due, forecast, and warn."""
