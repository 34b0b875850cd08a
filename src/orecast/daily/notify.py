"""The day's summary in a group chat. A webhook's address is a secret: no message, log or file holds it."""

import logging
import os
import re
from collections.abc import Callable, Sequence
from datetime import date
from pathlib import Path

from orecast.daily.job import Day
from orecast.messages import Message
from orecast.store import journal
from orecast.store.database import opened
from orecast.store.journal import Alert

VARIABLE = "ORECAST_WEBHOOK"

# Apprise takes the addresses that WeCom and Slack show as they are. These it knows only in its own form.
_OWN_FORMS = {
    r"https://oapi\.dingtalk\.com/robot/send\?access_token=(\w+)&secret=(\w+)": r"dingtalk://\2@\1",
    r"https://oapi\.dingtalk\.com/robot/send\?access_token=(\w+)": r"dingtalk://\1",
    r"https://open\.feishu\.cn/open-apis/bot/v2/hook/([\w-]+)/?": r"feishu://\1",
}


def webhooks() -> list[str]:
    # `set NAME="value"` on Windows keeps the quotes.
    return [address.strip("\"'") for address in os.environ.get(VARIABLE, "").split()]


def deliver(path: Path, today: Day, tell: Callable[[Day, list[Alert]], list[str]]) -> list[Message]:
    """Once a day, and again if anything changes. Warnings that an earlier delivery failed to bring come along."""
    if not webhooks():
        return []
    update = today.briefing.entry.id
    with opened(path) as database:
        delivered, on = journal.last_delivery(database)
        if (delivered, on) == (update, date.today()):
            return []
        owed = [
            alert for alert in journal.alerts(database) if alert.update > delivered and (delivered or not alert.cleared)
        ]
        if not (failures := send(tell(today, owed))):
            journal.add_delivery(database, update)
    return failures


def send(lines: Sequence[str]) -> list[Message]:
    """Deliver to every webhook, and say what went wrong."""
    if not webhooks():
        return []
    try:
        import apprise
    except ImportError:
        return [Message("daily.no_apprise", variable=VARIABLE)]
    # Its log quotes addresses.
    logging.getLogger("apprise").propagate = False
    # Chat services read <...> as a mention or a link, and the names of series come from files.
    body = "\n".join(lines).replace("<", "‹")
    failures = []
    for number, address in enumerate(webhooks(), 1):
        service = apprise.Apprise()
        if not any(service.add(form) for form in _forms(address)):
            failures.append(Message("daily.bad_webhook", number=number, variable=VARIABLE))
            continue
        # WeCom takes 2,048 bytes in one message.
        service[0].overflow_mode = apprise.OverflowMode.SPLIT
        if not service.notify(body, body_format=apprise.NotifyFormat.TEXT):
            failures.append(Message("daily.undelivered", number=number))
    return failures


def _forms(address: str) -> list[str]:
    """Any other web address is sent JSON."""
    own = [match.expand(form) for pattern, form in _OWN_FORMS.items() if (match := re.fullmatch(pattern, address))]
    return [*own, address, re.sub("^http", "json", address)]
