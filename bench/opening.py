"""The size of the page for a large program, and how soon a browser has drawn it."""
import random
import subprocess
import tempfile
from pathlib import Path

from browser import chromium, load
from figures import MB, Figure, Figures
from measure import recorded
from programs import HOOKS, compiled

FUNCTIONS, LEAVES, ROUNDS, LOADS = 20000, 100, 150, 3
VIEWS = ("summary", "functions", "flame", "function&id=0")


def template_name(chance: random.Random, number: int) -> str:
    """A mangled name, which is about 200 characters long once it is demangled."""
    def word() -> str:
        return f"15component_{chance.randrange(16 ** 5):05x}"
    arguments = "".join(f"N{word()}{word()}E" for _ in range(4))
    return f"_ZN{word()}{word()}I{arguments}E8run{number:05}Ei"


def large_program() -> str:
    """A tree of calls on two threads, in which each function also calls one of a few leaves for a random time."""
    chance = random.Random(1)
    lines = ["#include <pthread.h>", "static __thread unsigned state;"]
    for i in reversed(range(FUNCTIONS)):
        inner = FUNCTIONS - LEAVES
        callees = [*range(4 * i + 1, min(4 * i + 5, inner)), inner + i % LEAVES] if i < inner else []
        work = "".join(f"f{callee}();" for callee in callees) or \
            "state = state * 69069 + 1; for (volatile int n = 1 << (state >> 29); n--;);"
        lines += [f'void f{i}(void) __asm__("{template_name(chance, i)}");', f"void f{i}(void) {{ {work} }}"]
    lines += [f"static void *rounds(void *none) {{ for (int i = 0; i < {ROUNDS}; i++) f0(); return none; }}",
              "int main(void) { pthread_t t; pthread_create(&t, 0, rounds, 0); rounds(0); pthread_join(t, 0); }"]
    return "\n".join(lines)


def page(build: Path) -> Figures:
    """The page of 20,000 functions with long C++ names, and the time until each view is drawn."""
    source = build / "bench" / "large.c"
    source.parent.mkdir(exist_ok=True)
    source.write_text(large_program())
    program = compiled(build, "gcc", [source], (*HOOKS, "-O0", "-pthread"))
    with recorded(build, [program]) as dump, tempfile.NamedTemporaryFile(suffix=".html") as file:
        subprocess.run([build / "cygprof-report", "--format", "html", "-o", file.name, dump], check=True)
        yield Figure("size", Path(file.name).stat().st_size / MB, " MB", 10)
        with chromium() as driver:
            for view in VIEWS:
                seconds = min(load(driver, f"file://{file.name}#view={view}") for _ in range(LOADS))
                yield Figure(view.split("&")[0], seconds, " s", 2)
