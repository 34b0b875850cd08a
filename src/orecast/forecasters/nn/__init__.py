"""The networks' equations and their optimisers. Only `training` and `compiler` import JAX."""
