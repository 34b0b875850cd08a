"""The study file as frozen, validated objects."""
