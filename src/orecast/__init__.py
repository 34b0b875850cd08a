"""Commodity price forecasts from vendor workbooks."""
