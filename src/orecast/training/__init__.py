"""The optimisers: one Adam loop, and Levenberg-Marquardt."""
