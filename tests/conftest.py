import os

from hypothesis import settings

os.environ["LANGUAGE"] = "en"

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")
# No test may post to the chat of whoever runs it, or call a data service with their key.
for name in ("WEBHOOK", "FRED_KEY", "EIA_KEY", "TUSHARE_KEY"):
    os.environ.pop(f"ORECAST_{name}", None)
