"""What models see: causal transforms of the panel, and choices fitted on a training window."""
