"""Headless Chromium, for the page's benchmark and its tests."""
import contextlib
import os
import shutil
from collections.abc import Iterator

from selenium.webdriver.chrome.options import Options
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.chrome.webdriver import WebDriver

# Chromium would otherwise make requests of its own.
FLAGS = ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--window-size=1400,1000")

# Calls back once the view and its charts are drawn, with the milliseconds since the page began to load.
ONCE_DRAWN = """
const done = arguments[arguments.length - 1];
(function look() {
    if (!document.querySelector("main[data-view], main .notice") || document.querySelector(".chart:empty"))
        requestAnimationFrame(look);
    else
        requestAnimationFrame(() => setTimeout(() => done(performance.now())));
})();
"""


@contextlib.contextmanager
def chromium() -> Iterator[WebDriver]:
    options = Options()
    options.arguments.extend([*FLAGS, *(["--no-sandbox"] if os.geteuid() == 0 else [])])
    options.binary_location = shutil.which("chromium") or "chromium"
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    with WebDriver(service=Service(shutil.which("chromedriver") or "chromedriver"), options=options) as driver:
        yield driver


def load(driver: WebDriver, url: str) -> float:
    """Opens the page afresh, and returns the seconds until it is drawn."""
    driver.get("about:blank")
    driver.get(url)
    return float(driver.execute_async_script(ONCE_DRAWN)) / 1000
