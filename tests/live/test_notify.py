"""Delivery to a server on loopback that stands in for each chat service."""

import json
import logging
import socket
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Event, Thread

import pytest

from orecast.live import notify

apprise = pytest.importorskip("apprise")

SECRET = "s3cretT0ken"


class Chat(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.posts.append((self.path, json.dumps(body, ensure_ascii=False)))
        self.send_response(self.server.status)
        self.end_headers()
        self.server.answering.wait()
        self.wfile.write(b"ok" if "slack" in self.path else self.server.reply)

    def log_message(self, *_):
        pass


@pytest.fixture
def chat(monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Chat) as server:
        server.posts, server.status, server.url = [], 200, f"http://127.0.0.1:{server.server_port}"
        server.reply = b'{"errcode": 0, "code": 0}'
        server.answering = Event()
        server.answering.set()
        look_up = socket.getaddrinfo

        def only_this_server(host, port, *more, **keys):
            assert (host, port) == server.server_address
            return look_up(host, port, *more, **keys)

        monkeypatch.setattr(socket, "getaddrinfo", only_this_server)
        monkeypatch.setenv("no_proxy", "*")
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.answering.set()
        server.shutdown()


SERVICES = [
    (f"https://qyapi.weixin.qq.com/cgi-bin/webhook/send?key={SECRET}", "notify_url", "/{key}"),
    (f"https://oapi.dingtalk.com/robot/send?access_token={SECRET}", "notify_url", "/{token}"),
    (f"https://oapi.dingtalk.com/robot/send?access_token={SECRET}&secret=SEC12ab", "notify_url", "/{token}"),
    (f"https://open.feishu.cn/open-apis/bot/v2/hook/{SECRET}", "notify_url", "/{token}"),
    (f"https://hooks.slack.com/services/T0001/B0001/{SECRET}", "webhook_url", "/slack"),
]


@pytest.mark.parametrize(("address", "attribute", "path"), SERVICES)
def test_each_service_s_own_address_works_as_it_is_copied(chat, monkeypatch, address, attribute, path):
    service = type(apprise.Apprise.instantiate(notify._apprise_form(address)))
    monkeypatch.setattr(service, attribute, chat.url + path)
    monkeypatch.setenv(notify.VARIABLE, address)
    assert notify.send(["废钢 2,850", "<!channel>"]) == []
    ((reached, body),) = chat.posts
    assert SECRET in reached
    assert ("sign=" in reached) == ("&secret" in address)
    assert "废钢 2,850" in body
    assert "<" not in body


def test_a_failed_delivery_loses_no_warning_and_shows_no_secret(desk, chat, monkeypatch, caplog, capfd):
    caplog.set_level(logging.INFO)
    monkeypatch.setenv(notify.VARIABLE, f"{chat.url}/{SECRET}")
    desk.update()
    desk.configure("warnings.above = 1")
    chat.status = 500
    failed = desk.next_day()
    assert failed.issued
    assert "Webhook 1" in str(failed.notes[-1])
    chat.status = 200
    for _ in range(2):
        desk.update()
    desk.next_day()
    assert ["your level of 1" in body for _, body in chat.posts] == [False, True, True, False]
    assert SECRET not in f"{failed.notes}{caplog.text}{capfd.readouterr()}"
    assert SECRET.encode() not in desk.store.read_bytes()


def test_an_address_that_is_no_webhook_is_not_repeated(chat, monkeypatch):
    monkeypatch.setenv(notify.VARIABLE, f"{SECRET} {chat.url}/hook")
    (failure,) = notify.send(["text"])
    assert "Address 1" in str(failure)
    assert SECRET not in str(failure)
    assert len(chat.posts) == 1


def test_a_generic_webhook_keeps_its_query_string(chat, monkeypatch):
    path = f"/hook/?key={SECRET}&format=a%2Bb&to=1&to=2"
    monkeypatch.setenv(notify.VARIABLE, chat.url + path)
    assert notify.send(["废钢"]) == []
    ((reached, body),) = chat.posts
    assert reached == path
    assert json.loads(body)["message"] == "废钢"


@pytest.mark.parametrize(
    ("reply", "delivered"),
    [
        (b"", True),
        (b"thanks", True),
        (b'{"code": 200, "error": null, "ok": true}', True),
        (b'{"errcode": 93000, "errmsg": "invalid key"}', False),
        (b'{"code": "19021"}', False),
        (b'{"StatusCode": -1}', False),
        (b'{"ok": false}', False),
        (b'{"error": "no such channel"}', False),
    ],
)
def test_an_error_in_a_200_reply_is_no_delivery(chat, monkeypatch, reply, delivered):
    chat.reply = reply
    monkeypatch.setenv(notify.VARIABLE, f"{chat.url}/hook")
    assert (notify.send(["text"]) == []) == delivered


def test_a_reply_that_never_ends_is_given_up(chat, monkeypatch):
    chat.answering.clear()
    monkeypatch.setattr(notify, "DEADLINE_SECONDS", 0.05)
    # Apprise's own form, whose socket would wait for far longer than the deadline.
    monkeypatch.setenv(notify.VARIABLE, chat.url.replace("http", "json") + "/hook?rto=600")
    (failure,) = notify.send(["text"])
    assert "Webhook 1" in str(failure)
