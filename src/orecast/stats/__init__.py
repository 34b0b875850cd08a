"""Statistics that know nothing of prices: averages, online regression, tests and metrics."""
