"""Follows docs/walkthrough.md as its reader would, for test_walkthrough.py and remake-walkthrough.

A fenced block of that page is one of these:

    sh      Commands to run. If it starts with #!, it is saved under the last name of a script that the text gave.
    diff    A change to apply.
    text    Whole lines that the commands before it print. A line of three dots stands for lines left out.
"""
import os
import re
import shutil
import struct
import subprocess
import zlib

from harness import BUILD_TIME_LIMIT_S, ENVIRONMENT, HOOK_NS, ROOT, SCRIPTED_LIBRARIES

PAGE = ROOT / "docs/walkthrough.md"
REMAKE = "tests/scenarios/remake-walkthrough"
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```\n", re.M | re.S)
GAP = "...\n"
# A count, a share, a ratio, an id or a time. The digits of `p99` and of a source line are no figure.
FIGURE = r"(?<![\w.])(?<!\.cpp:)[-+×÷]?\d(?:[-\d,.:]*\d)?[kM]?(?:\s*(?:ns|µs|ms|s)\b|[%×])?"

WIDTH = 1100
# Each picture is the top of the page after a click on this link, down to the end of the first such element.
PICTURES = {"walkthrough-function.png": ("Server::handle", "main .chart"),
            "walkthrough-slow-call.png": ("Slow calls", "main .card")}
CLICK = "[...document.querySelectorAll('a')].find(link => link.textContent == arguments[0]).click()"
MEASURE = """
const bottom = document.querySelector(arguments[0]).getBoundingClientRect().bottom;
const nodes = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = new Range(), texts = [];
while (nodes.nextNode()) {
    range.selectNode(nodes.currentNode);
    const box = range.getBoundingClientRect();
    if (box.width && box.top < bottom) texts.push(nodes.currentNode.data);
}
return [Math.ceil(bottom), texts.join(" ")];
"""
MARGIN = 10
WORDS_KEY = b"Description\0\0\0\0\0"


class Mismatch(AssertionError):
    """The output lacks lines that the page shows."""


class Reader:
    """Someone with a terminal of 100 columns, an empty folder, and cygprof installed in `prefix`."""

    def __init__(self, folder, prefix):
        self.folder, self.prefix = folder, prefix
        folder.mkdir()
        # The prefix map keeps the folder's name out of the pictures.
        self.environment = {**ENVIRONMENT, "PATH": f"{prefix}/bin:{os.environ['PATH']}", "COLUMNS": "100",
                            "XDG_CACHE_HOME": str(folder / ".cache"), "CXXFLAGS": f"-ffile-prefix-map={folder}=shop"}

    @classmethod
    def on_scripted_machine(cls, folder, installed):
        """`cygprof run` preloads only its own library, so the machine is linked into the program instead."""
        library, machine = SCRIPTED_LIBRARIES
        prefix = shutil.copytree(installed, folder / "prefix", symlinks=True)
        shutil.copy(library, prefix / "lib")
        reader = cls(folder / "scripted", prefix)
        reader.environment.update(
            SCRIPTED_HOOK_NS=str(HOOK_NS),
            LDFLAGS=f"-Wl,--push-state,--no-as-needed,{machine},--pop-state,-rpath,{machine.parent}")
        return reader

    def run(self, commands, stdin=""):
        done = subprocess.run(["sh", "-ec", commands.replace("/usr/local", str(self.prefix))], input=stdin, text=True,
                              stdout=subprocess.PIPE, stderr=subprocess.STDOUT, cwd=self.folder, env=self.environment,
                              timeout=BUILD_TIME_LIMIT_S)
        assert done.returncode == 0, f"{commands}\n{done.stdout}"
        return done.stdout

    def follow(self, page):
        """Takes each step, and returns the page with the figures of this run."""
        output = ""

        def take_step(block):
            nonlocal output
            kind, body = block.groups()
            if kind == "text":
                body = excerpt(output, body)
            elif kind == "diff":
                assert self.run("patch -p0 --fuzz=0", body) == "patching file catalog.cpp\n"
            elif body.startswith("#!"):
                (self.folder / re.findall(r"`(\w+\.sh)`", page[:block.start()])[-1]).write_text(body)
            else:
                output = self.run(body)
            return f"```{kind}\n{body}```\n"

        return BLOCK.sub(take_step, page)

    def look(self, browser, driver, picture):
        """Brings the picture's view up. Returns its height, and its words without the figures."""
        link, last = PICTURES[picture]
        driver.execute_cdp_cmd("Emulation.setScrollbarsHidden", {"hidden": True})
        driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                               {"width": WIDTH, "height": 1000, "deviceScaleFactor": 1, "mobile": False})
        (page,) = self.folder.glob("*.html")
        browser.load(driver, page.as_uri())
        driver.execute_script(CLICK, link)
        driver.execute_async_script(browser.ONCE_DRAWN)
        bottom, text = driver.execute_script(MEASURE, last)
        return bottom + MARGIN, " ".join(re.sub(FIGURE, " ", text).split())


def pattern_of(lines):
    """Figures may differ, and with them the padding of columns and the places where lines wrap."""
    pieces = (r"\s+".join(map(re.escape, re.split(r"\s+", piece))) for piece in re.split(FIGURE, lines.strip()))
    return re.compile(rf"^ *{FIGURE.join(pieces)}\n", re.M)


def excerpt(output, shown):
    """The lines of the output that `shown` stands for."""
    found, at = [], 0
    for lines in re.split(rf"^{re.escape(GAP)}", shown, flags=re.M):
        match = pattern_of(lines).search(output, at)
        if not match:
            raise Mismatch(f"{PAGE.name} shows\n\n{lines}\nbut the output is\n\n{output[-4000:]}\n"
                           f"Mend the page's lines, and then run {REMAKE}.")
        found.append(match[0])
        at = match.end()
    return GAP.join(found)


def with_words(png, words):
    """The picture with its words in a text chunk, which goes before the 12 bytes that end a PNG."""
    chunk = b"iTXt" + WORDS_KEY + words.encode()
    return png[:-12] + struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) + png[-12:]


def words_in(png):
    at = png.rindex(b"iTXt" + WORDS_KEY)
    return png[at + 4 + len(WORDS_KEY):-16].decode()
