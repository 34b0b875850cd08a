"""The walk over the panel, the ensemble, its predictive distribution, scores and explanations."""
