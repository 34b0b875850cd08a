"""The networks' equations, in JAX. Their settings are in the files above, which do not import it."""
