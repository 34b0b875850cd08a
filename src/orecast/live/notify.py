"""The day's summary in a group chat. A webhook's address is a secret: no message, log or file holds it."""

import logging
import os
import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from threading import Thread
from time import monotonic

from orecast.live.update import UpdateResult
from orecast.messages import Message
from orecast.store import journal
from orecast.store.database import opened
from orecast.store.journal import Alert

VARIABLE = "ORECAST_WEBHOOK"
# For all the webhooks together. The store is locked meanwhile.
DEADLINE_SECONDS = 20.0
# Where a reply gives its result as a number: 0 or an HTTP status of success if all went well.
_CODE_FIELDS = ("errcode", "errorcode", "errno", "code", "statuscode", "retcode")

# Sends a text, and tells whether it was accepted.
Sender = Callable[[str], bool]
# An update, and the warnings that are still to be sent with it.
Owed = tuple[UpdateResult, list[Alert]]

# Apprise takes the addresses that WeCom and Slack show as they are. These it knows only in its own form.
_OWN_FORMS = {
    r"https://oapi\.dingtalk\.com/robot/send\?access_token=(\w+)&secret=(\w+)": r"dingtalk://\2@\1",
    r"https://oapi\.dingtalk\.com/robot/send\?access_token=(\w+)": r"dingtalk://\1",
    r"https://open\.feishu\.cn/open-apis/bot/v2/hook/([\w-]+)/?": r"feishu://\1",
}


def webhooks() -> list[str]:
    """List the addresses in the environment."""
    # `set NAME="value"` on Windows keeps the quotes.
    return [address.strip("\"'") for address in os.environ.get(VARIABLE, "").split()]


def deliver(updates: Mapping[Path, UpdateResult], tell: Callable[[Sequence[Owed]], list[str]]) -> list[Message]:
    """Send one message for these stores once a day, and again if anything changes, with any warnings not yet sent."""
    if not webhooks():
        return []
    due = {path: owed for path, today in updates.items() if (owed := _owed(path, today))}
    failures = send(tell(list(due.values()))) if due else []
    for path in () if failures else due:
        with opened(path) as database:
            journal.add_delivery(database, updates[path].briefing.entry.id)
    return failures


def _owed(path: Path, today: UpdateResult) -> Owed | None:
    """Pair an update with the warnings that the chat has not had, unless it has had this update today."""
    with opened(path) as database:
        delivered, on = journal.last_delivery(database)
        if (delivered, on) == (today.briefing.entry.id, date.today()):
            return None
        alerts = journal.alerts(database)
    return today, [alert for alert in alerts if alert.update > delivered and (delivered or not alert.cleared)]


def send(lines: Sequence[str]) -> list[Message]:
    """Deliver to every webhook at once, wait no longer than the deadline, and say what went wrong."""
    if not webhooks():
        return []
    if not find_spec("apprise"):
        return [Message("daily.no_apprise", variable=VARIABLE)]
    # Its log quotes addresses.
    logging.getLogger("apprise").propagate = False
    # Chat services read <...> as a mention or a link, and the names of series come from files.
    body = "\n".join(lines).replace("<", "‹")
    senders = {number: _sender(address) for number, address in enumerate(webhooks(), 1)}
    delivered: set[int] = set()

    def attempt(number: int, sender: Sender) -> None:
        if sender(body):
            delivered.add(number)

    # A socket's timeout starts again with each byte. Daemon threads let the job end while a server still trickles.
    threads = [Thread(target=attempt, args=pair, daemon=True) for pair in senders.items() if pair[1]]
    deadline = monotonic() + DEADLINE_SECONDS
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(deadline - monotonic(), 0))
    return [
        Message("daily.undelivered" if sender else "daily.bad_webhook", number=number, variable=VARIABLE)
        for number, sender in senders.items()
        if number not in delivered
    ]


def _sender(address: str) -> Sender | None:
    """Choose Apprise for a service that it knows, and plain JSON for any other web address."""
    import apprise

    service = apprise.Apprise()
    if service.add(_apprise_form(address)):
        # WeCom takes 2,048 bytes in one message.
        service[0].overflow_mode = apprise.OverflowMode.SPLIT
        return lambda body: bool(service.notify(body, body_format=apprise.NotifyFormat.TEXT))
    return partial(_post_json, address) if re.match(r"https?://[^/]", address) else None


def _apprise_form(address: str) -> str:
    """Rewrite a service's address in the form that Apprise knows."""
    forms = (match.expand(form) for pattern, form in _OWN_FORMS.items() if (match := re.fullmatch(pattern, address)))
    return next(forms, address)


def _post_json(address: str, body: str) -> bool:
    """Post Apprise's JSON message to the address exactly as it is written, and tell whether it was accepted."""
    import requests

    message = {"version": "1.0", "title": "", "message": body, "attachments": [], "type": "info"}
    try:
        reply = requests.post(address, json=message, timeout=DEADLINE_SECONDS)
    # An address that cannot be parsed is a ValueError, whose text would quote it.
    except (requests.RequestException, ValueError):
        return False
    # After most redirects, as to a login page, the request is repeated without the message.
    if not reply.ok or reply.request.method != "POST":
        return False
    try:
        return not _reports_error(reply.json())
    except requests.JSONDecodeError:
        return True


def _reports_error(reply: object) -> bool:
    """Tell whether a reply's JSON holds a refusal, which many services send with status 200."""
    if not isinstance(reply, dict):
        return False
    fields = {key.lower().replace("_", ""): str(value).lower() for key, value in reply.items() if value is not None}
    codes = [fields[key] for key in _CODE_FIELDS if re.fullmatch(r"-?\d+", fields.get(key, ""))]
    return (
        any(int(code) != 0 and int(code) not in range(200, 300) for code in codes)
        or any(fields.get(key) in ("false", "error", "fail", "failed") for key in ("ok", "success", "status"))
        or any(reply.get(key) for key in ("error", "errors"))
    )
