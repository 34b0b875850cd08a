"""Buying and selling within the limits of a yard."""
