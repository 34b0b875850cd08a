"""The process that turns Vega-Lite into SVG, and the requests to it. Run as a script, this file is that process.

The renderer's JavaScript engine takes half a second to start, holds the interpreter's lock while it works, and aborts
its process where address space is limited. Apart, it starts while the forecast is being made and stalls no page.
"""

import atexit
import json
import subprocess
import sys
from contextlib import suppress
from threading import RLock

_LOCK = RLock()
# At most one. It ends when its input does, so it never outlives this process.
_RUNNING: "list[subprocess.Popen[str]]" = []


def start() -> "subprocess.Popen[str]":
    """Start the renderer, unless it is running. This does not wait for it."""
    with _LOCK:
        if _RUNNING and _RUNNING[0].poll() is not None:
            stop()
        if not _RUNNING:
            command = [sys.executable, "-P", __file__]
            pipe = subprocess.PIPE
            _RUNNING.append(subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True))
        return _RUNNING[0]


@atexit.register
def stop() -> None:
    """End the renderer, if it is running."""
    while _RUNNING:
        with suppress(OSError), _RUNNING.pop() as process:
            process.kill()


def to_svg(specification: str) -> str | None:
    """Render a specification, which is one line of ASCII JSON. None if the renderer cannot run."""
    with _LOCK:
        line = ""
        try:
            process = start()
            assert process.stdin and process.stdout
            print(specification, file=process.stdin, flush=True)
            line = process.stdout.readline()
        except OSError:
            return None
        finally:
            # After an interruption, a late reply would be taken for the next chart's.
            if not line.endswith("\n"):
                stop()
    reply = json.loads(line) if line.endswith("\n") else {}
    if "error" in reply:
        raise ValueError(reply["error"])
    return reply.get("svg")


def _serve() -> None:
    """Answer each line of the input with a line that holds its SVG, or its error."""
    from vl_convert import vegalite_to_svg

    # Text makes the engine load the fonts.
    vegalite_to_svg({"data": {"values": [{"x": 0}]}, "mark": "line", "encoding": {"x": {"field": "x"}}})
    for line in sys.stdin:
        try:
            reply = {"svg": vegalite_to_svg(line, allowed_base_urls=[])}
        except ValueError as error:
            reply = {"error": str(error)}
        print(json.dumps(reply), flush=True)


if __name__ == "__main__":
    _serve()
