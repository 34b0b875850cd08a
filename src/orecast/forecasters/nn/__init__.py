"""The networks' equations and their optimisers. The models' settings, one level up, import no JAX."""
