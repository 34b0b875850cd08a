"""Walk-forward forecasts, their ensemble, ranges, scores and verdicts."""
