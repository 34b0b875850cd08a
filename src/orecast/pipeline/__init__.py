"""The one path from a study and its series to a result, for backtests and daily forecasts alike."""
