"""The browsers in which the page is tested, and fixtures for those tests.

A test that takes `tab` runs in Chromium, and one that takes `any_tab` in Firefox too. Only they need Selenium, so
it is not imported before one runs.

Tests import this before pytest loads it as a plugin, too late to rewrite its assertions: PYTEST_DONT_REWRITE"""
import json
import os
import shutil
import sys
from urllib.parse import parse_qs

import pytest

from harness import BUILD, FAST_READER, ROOT, TIME_LIMIT_S
from page import make_page

# WebDriver's codes.
ENTER, ESCAPE, LEFT, RIGHT, DOWN = "\ue007", "\ue00c", "\ue012", "\ue014", "\ue015"
SHIFT, END, HOME, BACKSPACE = "\ue008", "\ue010", "\ue011", "\ue003"
VIEWS = ["summary", "functions", "flame", "slow", "threads", "frames"]
WIDTH, HEIGHT = 1400, 900

# geckodriver turns off updates and telemetry. Whatever else Firefox would fetch, it can look up no host for.
FIREFOX_OFFLINE = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "dom.push.connection.enabled": False,
    "media.gmp-manager.updateEnabled": False,
    "extensions.getAddons.cache.enabled": False,
    "browser.region.update.enabled": False,
}

# A change of width is noticed in one frame and drawn in the next.
TWO_FRAMES = "requestAnimationFrame(() => requestAnimationFrame(arguments[0]))"


def bench_browser():
    """The benchmark opens the page in the same way."""
    sys.path.append(str(ROOT / "bench"))
    import browser
    return browser


class Tab:
    """Whatever is done here fails if the page then has had an error, or shows a figure that it failed to work out."""

    def __init__(self, driver):
        self.driver, self.browser, self.url = driver, bench_browser(), None
        driver.set_script_timeout(TIME_LIMIT_S)

    def open(self, page, fragment=""):
        self.url = page.as_uri()
        self.browser.load(self.driver, f"{self.url}#{fragment}")
        self.settle()

    def go(self, fragment):
        self.driver.execute_script("location.hash = arguments[0]", fragment)
        self.settle()

    def settle(self):
        self.driver.execute_async_script(self.browser.ONCE_DRAWN)
        faults = self.faults()
        assert faults == [], faults
        unknown = self.all("main", r"e.innerHTML.match(/.{0,80}(NaN(?!, infinite)|undefined|\[object)/)?.[0] ?? null")
        assert unknown == [None], unknown

    def all(self, selector, value="e.textContent"):
        return self.driver.execute_script(f"return [...document.querySelectorAll(arguments[0])].map(e => {value})",
                                          selector)

    def rows(self, scope="main"):
        """The cells of the first table there, by heading."""
        (heads, *rows), *_ = self.all(f"{scope} table", "[...e.rows].map(r => [...r.cells].map(c => c.textContent))")
        return [dict(zip(heads, row)) for row in rows]

    def click(self, selector, text=None):
        """Clicks the first with that text, or else the first."""
        self.driver.find_elements("css selector", selector)[self.all(selector).index(text) if text else 0].click()
        self.settle()

    def click_at(self, x, y):
        from selenium.webdriver.common.actions.action_builder import ActionBuilder
        mouse = ActionBuilder(self.driver, duration=0)
        mouse.pointer_action.move_to_location(round(x), round(y)).click()
        mouse.perform()
        self.settle()

    def point_at(self, selector):
        from selenium.webdriver import ActionChains
        ActionChains(self.driver, duration=0).move_to_element(self.driver.find_element("css selector", selector)) \
            .perform()
        self.settle()

    def paste(self, text):
        """Into the search box, in place of what it holds. The page searches before this returns."""
        self.driver.execute_script("""const box = document.querySelector("input");
            box.value = arguments[0];
            box.dispatchEvent(new Event("input"))""", text)

    def is_in_sight(self, selector):
        """Whether a click on its middle would reach it."""
        return self.all(selector, """(({left, right, top, bottom}) => e.contains(
            document.elementFromPoint((left + right) / 2, (top + bottom) / 2)))(e.getBoundingClientRect())""") == [True]

    def facts(self):
        return dict(self.all(".facts dt", "[e.textContent, e.nextSibling.innerText.replace(/\\s+/g, ' ')]"))

    def tiles(self):
        return dict(self.all(".tiles dt", "[e.textContent, e.nextSibling.textContent]"))

    def box_of(self, selector):
        return self.all(selector, "e.getBoundingClientRect().toJSON()")[0]

    def press(self, *keys):
        for key in keys:
            self.driver.switch_to.active_element.send_keys(key)
            self.settle()

    def reload(self):
        self.driver.refresh()
        self.settle()

    def back(self):
        self.travel(-1)

    def travel(self, steps):
        """The page's own listener is the older, so it has drawn the view by the time that this one is called."""
        self.driver.execute_async_script("""addEventListener("popstate", () => arguments[1](), {once: true});
                                            history.go(arguments[0])""", steps)
        self.settle()

    def resize(self, width):
        self.ask_for_width(width)
        self.driver.execute_async_script("""const [width, done] = arguments;
            (function look() { innerWidth === width ? done() : requestAnimationFrame(look) })()""", width)
        self.driver.execute_async_script(TWO_FRAMES)

    def place(self):
        fragment = self.driver.execute_script("return location.hash.slice(1)")
        return {key: value for key, (value,) in parse_qs(fragment).items()}


class ChromiumTab(Tab):
    def requests(self):
        events = (json.loads(entry["message"])["message"] for entry in self.driver.get_log("performance"))
        return {event["params"]["request"]["url"] for event in events if event["method"] == "Network.requestWillBeSent"}

    def faults(self):
        """What the page has logged or asked for."""
        return self.driver.get_log("browser") + list(self.requests() - {self.url})

    def ask_for_width(self, width):
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                                    dict(width=width, height=HEIGHT, deviceScaleFactor=1, mobile=False))


class FirefoxTab(Tab):
    def faults(self):
        """Its driver gives no log, so the first call listens for what would be in one. An error before then leaves
        the view undrawn."""
        return self.driver.execute_script("""
            const {dataset} = document.body;
            if (dataset.faults === undefined) {
                dataset.faults = "";
                for (const kind of ["error", "unhandledrejection"])
                    addEventListener(kind, e => dataset.faults += `${kind}: ${e.message ?? e.reason}\\n`);
            }
            return dataset.faults""").splitlines()

    def ask_for_width(self, width):
        self.driver.set_window_size(width + self.driver.execute_script("return outerWidth - innerWidth"), HEIGHT)


def within(title):
    return f'section[aria-label="{title}"]'


@pytest.fixture(scope="session")
def chromium_session():
    with bench_browser().chromium() as driver:
        yield ChromiumTab(driver)


@pytest.fixture(scope="session")
def firefox_session(tmp_path_factory):
    from selenium.webdriver.firefox.options import Options
    from selenium.webdriver.firefox.service import Service
    from selenium.webdriver.firefox.webdriver import WebDriver
    home = tmp_path_factory.mktemp("firefox")
    options = Options()
    options.add_argument("-headless")
    options.binary_location = shutil.which("firefox-esr") or shutil.which("firefox") or "firefox"
    for name, value in FIREFOX_OFFLINE.items():
        options.set_preference(name, value)
    service = Service(str(BUILD / "readers" / "geckodriver"), log_path=str(home / "geckodriver.log"),
                      env={**os.environ, "HOME": str(home)})
    with WebDriver(service=service, options=options) as driver:
        yield FirefoxTab(driver)


def as_new(tab):
    """Nothing that the last test left in the browser reaches the next."""
    tab.driver.execute_script("if (location.protocol === 'file:') localStorage.clear()")
    tab.driver.get("about:blank")
    tab.resize(WIDTH)
    tab.faults()
    return tab


@pytest.fixture
def tab(chromium_session):
    return as_new(chromium_session)


@pytest.fixture
def firefox(firefox_session):
    return as_new(firefox_session)


@pytest.fixture(params=["chromium", "firefox"])
def any_tab(request):
    return as_new(request.getfixturevalue(f"{request.param}_session"))


@pytest.fixture
def shop(box, build):
    box.profile(build("shop.c"))
    return make_page(box, reader=FAST_READER)


@pytest.fixture
def planted(box, build):
    box.profile(build("planted.c"), 20000)
    return make_page(box, reader=FAST_READER)


@pytest.fixture
def named(box, build):
    box.profile(build("named.cpp"))
    return make_page(box, reader=FAST_READER)
