#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Opens a page in Chromium, and prints as JSON what a script finds, what was loaded, and any errors."""
import argparse
import base64
import json
import os
import pathlib
import subprocess
import tempfile


class Browser:
    """Speaks the DevTools protocol, which Chromium reads from descriptor 3 and answers on 4."""

    def __init__(self, profile):
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 >/dev/null', "chromium", "--headless",
             "--remote-debugging-pipe", "--disable-gpu", "--hide-scrollbars", "--disable-lcd-text",
             "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND",
             f"--user-data-dir={profile}", *(["--no-sandbox"] if os.geteuid() == 0 else [])],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.unread, self.events, self.session = b"", [], {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", flatten=True, **target)

    def receive(self):
        while b"\0" not in self.unread:
            more = self.process.stdout.read1()
            if not more:
                raise SystemExit("Chromium has gone")
            self.unread += more
        text, self.unread = self.unread.split(b"\0", 1)
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def call(self, method, **params):
        message = {"id": 1, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while "id" not in (answer := self.receive()):
            pass
        if "error" in answer:
            raise SystemExit(f"{method}: {answer['error']}")
        return answer["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event["method"] == method]

    def close(self):
        self.session = {}
        self.call("Browser.close")
        self.process.wait()


def look(browser, options):
    for domain in "Page", "Network", "Log", "Runtime":
        browser.call(f"{domain}.enable")
    browser.call("Emulation.setDeviceMetricsOverride", width=options.width, height=options.height,
                 deviceScaleFactor=1, mobile=False)
    browser.call("Emulation.setEmulatedMedia", media=options.media,
                 features=[{"name": "prefers-color-scheme", "value": options.scheme}])
    browser.call("Page.navigate", url=options.page.resolve().as_uri())
    while not browser.seen("Page.loadEventFired"):
        browser.receive()
    found = browser.call("Runtime.evaluate", expression=options.script, returnByValue=True)
    for path, method in (options.png, "Page.captureScreenshot"), (options.pdf, "Page.printToPDF"):
        if path:
            path.write_bytes(base64.b64decode(browser.call(method)["data"]))
    return {
        "found": found["result"].get("value"),
        "loaded": [sent["request"]["url"] for sent in browser.seen("Network.requestWillBeSent")],
        "errors": browser.seen("Log.entryAdded") + browser.seen("Runtime.exceptionThrown")
        + ([found["exceptionDetails"]] if "exceptionDetails" in found else []),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("page", type=pathlib.Path)
    parser.add_argument("script", nargs="?", default="document.title")
    parser.add_argument("--scheme", choices=["light", "dark"], default="light")
    parser.add_argument("--media", choices=["screen", "print"], default="screen")
    parser.add_argument("--width", type=int, default=1200)
    parser.add_argument("--height", type=int, default=900)
    parser.add_argument("--png", type=pathlib.Path)
    parser.add_argument("--pdf", type=pathlib.Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        browser = Browser(profile)
        try:
            print(json.dumps(look(browser, options)))
        finally:
            browser.close()


main()
