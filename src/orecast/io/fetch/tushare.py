"""Chinese futures from Tushare Pro, contract by contract. See https://tushare.pro/document/2?doc_id=138.

Its protocol is spoken directly: its own package sends the token over plain HTTP, and turns an HTTP error into an
empty table.
"""

import re
from datetime import date, timedelta

import pandas as pd

from orecast.io.fetch.request import Request, download_json, service_address

ADDRESS = "https://api.tushare.pro"
PAGE = 2000
# Each contract is a call, and calls are rationed.
USUAL_HISTORY = timedelta(days=5 * 365)
_EXCHANGES = {"SHF": "SHFE", "DCE": "DCE", "ZCE": "CZCE", "INE": "INE", "GFE": "GFEX", "CFX": "CFFEX"}
_FIELDS = ["trade_date", "ts_code", "open", "high", "low", "close", "settle", "vol", "oi"]
_NAMES = {"trade_date": "date", "ts_code": "contract", "vol": "volume", "oi": "open_interest"}


def fetch(request: Request) -> pd.DataFrame:
    """Fetch the daily bars of one contract, or of each of a product's contracts."""
    since = f"{request.since or date.today() - USUAL_HISTORY:%Y%m%d}"
    bars = [
        row
        for code in _contracts(request, since)
        for row in _pages(request, "fut_daily", _FIELDS, ts_code=code, start_date=since)
    ]
    table = pd.DataFrame(bars, columns=_FIELDS).rename(columns=_NAMES)
    table["date"] = pd.to_datetime(table.date, format="%Y%m%d")
    table["contract"] = [code.partition(".")[0] for code in table.contract]
    return table.sort_values(["date", "contract"], ignore_index=True)


def _contracts(request: Request, since: str) -> list[str]:
    """List the contracts that were still traded on or after a day."""
    code = request.remote.query.upper()
    product, _, suffix = code.partition(".")
    if not product.isalpha():
        return [code]
    listed = _pages(request, "fut_basic", ["ts_code", "delist_date"], exchange=_EXCHANGES[suffix], fut_type="1")
    own = re.compile(rf"{product}\d+\.{suffix}")
    return [row["ts_code"] for row in listed if own.fullmatch(row["ts_code"]) and row["delist_date"] >= since]


def _pages(request: Request, name: str, fields: list[str], **parameters: str) -> list[dict]:
    """Fetch every page of one of Tushare's tables."""
    fixed = {"api_name": name, "token": request.secret("ORECAST_TUSHARE_KEY"), "fields": ",".join(fields)}
    rows: list[dict] = []
    while True:
        body = fixed | {"params": parameters | {"limit": PAGE, "offset": len(rows)}}
        reply = download_json(request, service_address("TUSHARE", ADDRESS), json=body)
        if reply["code"] != 0:
            raise request.error("sources.refused", why=request.redacted(str(reply["msg"]))[:300])
        page = reply["data"]
        rows += [dict(zip(page["fields"], item, strict=True)) for item in page["items"]]
        if not page["items"] or (len(page["items"]) < PAGE and not page.get("has_more")):
            return rows
