"""From forecasts to what to do: plans to buy and sell, the morning call, hedges, a trading test and what-ifs."""
