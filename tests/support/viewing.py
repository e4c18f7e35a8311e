"""Starts `syrisc view`, and talks to it as its page does."""

import http.client
import json
import signal
import subprocess
import time
from urllib.parse import parse_qs, urlencode, urlsplit

import numpy as np
from harness import SYRISC


class Viewer:
    def __init__(self, folder, *arguments, env=None):
        command = [SYRISC, "view", *map(str, arguments)]
        self.process = subprocess.Popen(command, cwd=folder, env=env, stdout=subprocess.PIPE, text=True)
        self.address = self.process.stdout.readline().strip()
        parts = urlsplit(self.address)
        self.port, self.token = parts.port, parse_qs(parts.query)["token"][0]

    def close(self):
        """Returns the exit status after Ctrl-C."""
        self.process.send_signal(signal.SIGINT)
        try:
            return self.process.wait(120)
        finally:
            self.process.kill()
            self.process.stdout.close()

    def ask(self, path, method="GET", headers=None, **arguments):
        """The status and the body. A token of None is left out."""
        query = {
            name: value for name, value in {"token": self.token, **arguments}.items() if value is not None
        }
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request(method, f"{path}?{urlencode(query)}", headers=headers or {})
            answer = connection.getresponse()
            return answer.status, answer.read()
        finally:
            connection.close()

    def get(self, path, method="GET", **arguments):
        status, body = self.ask(path, method, **arguments)
        assert status == 200, (path, status, body)
        return body

    def until(self, condition):
        """The first state that meets it."""
        state, end = {"version": 0}, time.monotonic() + 300
        while time.monotonic() < end:
            state = json.loads(self.get("/state", after=state["version"]))
            if condition(state):
                return state
        raise TimeoutError(state)

    def settled(self, change=1):
        return self.until(lambda state: state["change"] >= change and state["stage"] in ("done", "error"))

    def place(self, section, key, number=0):
        """The arguments that name a number of a section, given by its name or else its type."""
        offered = json.loads(self.get("/numbers"))
        s = [part["name"] or part["type"] for part in offered["sections"]].index(section)
        k = [part["name"] for part in offered["sections"][s]["keys"]].index(key)
        return {"reading": offered["reading"], "section": s, "key": k, "number": number}

    def set(self, section, key, value, number=0):
        """Returns the number of the change."""
        return json.loads(self.get("/number", "POST", value=value, **self.place(section, key, number)))[
            "change"
        ]

    def pixels(self, state, page=0):
        image = state["image"]
        data = self.get("/image", id=image["id"], page=page)
        return np.frombuffer(data, np.float32).reshape(image["height"], image["width"])
