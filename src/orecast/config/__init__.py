"""The study file, as frozen and validated objects."""
