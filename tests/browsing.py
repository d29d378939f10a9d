"""Headless Chromium, and the pages that commands serve to it."""

import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest


@contextmanager
def browser_page():
    """Fails on any script error. No name resolves, so nothing can leave the machine."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    with playwright.sync_playwright() as driver:
        rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        page = driver.chromium.launch(executable_path=chromium, args=[rules]).new_page()
        errors = []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
        assert errors == []


@contextmanager
def serving(package, *arguments):
    command = [sys.executable, "-m", package, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().split()[1]
        finally:
            server.terminate()
