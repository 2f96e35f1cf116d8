"""Builds programs, runs them under the library, and reads their reports, as a user would."""
import contextlib
import dataclasses
import fcntl
import hashlib
import json
import os
import resource
import select
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = Path(__file__).resolve().parent / "programs"
BUILD = ROOT / os.environ.get("CYGPROF_TEST_BUILD", "build")
LIBRARY = BUILD / "checked" / "libcygprof.so"
SCRIPTED_LIBRARIES = [BUILD / "scripted" / name for name in ("libcygprof.so", "libmachine.so")]
CYGPROF = BUILD / "cygprof"
FAST_READER = BUILD / "cygprof-report"
CHECKED_READER = BUILD / "sanitized" / "cygprof-report"

KIB, MIB = 1 << 10, 1 << 20
# Only a hang or a runaway reaches these.
TIME_LIMIT_S = 60
BUILD_TIME_LIMIT_S = 600
USUAL_LIMITS = {resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: 2048 * MIB}

USERS_SETTINGS = ("CYGPROF_", "LD_PRELOAD", "DEBUGINFOD_", "COLUMNS", "LINES", "NO_COLOR", "MAKE", "MFLAGS")
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(USERS_SETTINGS)}
# GLib's own allocator would hide its containers from the sanitizers.
ENVIRONMENT.update(LC_ALL="C.UTF-8", G_SLICE="always-malloc")


@dataclasses.dataclass(frozen=True)
class Variant:
    """A way to build instrumented code. `cc` and `cxx` are shell words, so a wrapper may come first."""
    family: str
    cc: str
    cxx: str
    flags: str
    hides_inlined: bool = False


WRAPPER = f"{CYGPROF} cc"
# Hooks after inlining then see every function of the source, even those that ask to be inlined.
NO_INLINING = "-fno-inline -fno-optimize-sibling-calls -Dalways_inline=noinline"
VARIANTS = {
    "gcc-O2": Variant("gcc", "gcc", "g++", "-O2 -g -finstrument-functions"),
    "gcc-O0": Variant("gcc", "gcc", "g++", "-O0 -g -finstrument-functions"),
    "clang-O2": Variant("clang", "clang", "clang++", "-O2 -g -finstrument-functions"),
    "clang-O0": Variant("clang", "clang", "clang++", "-O0 -g -finstrument-functions"),
    "cc-gcc-O2": Variant("gcc", f"{WRAPPER} gcc", f"{WRAPPER} g++", "-O2 -g", hides_inlined=True),
    "cc-clang-O2": Variant("clang", f"{WRAPPER} clang", f"{WRAPPER} clang++", "-O2 -g", hides_inlined=True),
    "cc-gcc-whole": Variant("gcc", f"{WRAPPER} gcc", f"{WRAPPER} g++", f"-O2 -g {NO_INLINING}"),
    "cc-clang-whole": Variant("clang", f"{WRAPPER} clang", f"{WRAPPER} clang++", f"-O2 -g {NO_INLINING}"),
}
OPTIMISED = [name for name in VARIANTS if name.endswith("O2")]
# Builds with no hooks, for CYGPROF_PATCH. gcc is kept from splitting and folding functions, as `cygprof cc` keeps it.
UNHOOKED = {
    "plain-gcc-O2": Variant("gcc", "gcc", "g++", "-O2 -g -fno-partial-inlining -fno-ipa-icf", hides_inlined=True),
    "plain-gcc-O0": Variant("gcc", "gcc", "g++", "-O0 -g", hides_inlined=True),
    "plain-clang-O2": Variant("clang", "clang", "clang++", "-O2 -g", hides_inlined=True),
}
EVERY_VARIANT = {**VARIANTS, **UNHOOKED}

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can change its uid")

# The machine that a test's programs run on: see tests/scripted. A test's own mark outranks its module's.
HOOK_NS, START_UP_NS = 15, 100000
REAL_MACHINE = {"LD_PRELOAD": LIBRARY}
SCRIPTED_MACHINE = {"LD_PRELOAD": ":".join(map(str, SCRIPTED_LIBRARIES))}
# The default. A test on it asserts only what holds under any load: counts, lower bounds, order and sums. Tests of
# `cygprof run` and `cygprof ctl` need it, as the one loads the ordinary library, and the other dates a stop or a clear
# by the real counter.
real_clock = pytest.mark.machine(REAL_MACHINE)
# For real times that are set against the program's own, which include the samples that cygprof's leave out.
real_clock_unsampled = pytest.mark.machine({**REAL_MACHINE, "CYGPROF_SAMPLE": "off"})
# Hooks and the library's other work take no time here, but for START_UP_NS as it starts.
scripted = pytest.mark.machine(SCRIPTED_MACHINE)
# Each reading of the counter, and so each hook, takes HOOK_NS. Budgets need that, and so do events that must not share
# an instant.
scripted_with_hook_cost = pytest.mark.machine({**SCRIPTED_MACHINE, "SCRIPTED_HOOK_NS": HOOK_NS})


def need_namespaces():
    if subprocess.run(["unshare", "-rm", "mount", "-t", "tmpfs", "none", "/tmp"], capture_output=True,
                      timeout=TIME_LIMIT_S).returncode:
        pytest.skip("this machine allows no private mounts (unshare -rm)")


def shell(command, folder, variant="gcc-O2"):
    """Runs a build step, with $CC, $CXX, $CFLAGS and $PROGRAMS set."""
    how = EVERY_VARIANT[variant]
    env = {**ENVIRONMENT, "CC": how.cc, "CXX": how.cxx, "CFLAGS": how.flags, "PROGRAMS": str(PROGRAMS),
           "CPATH": str(ROOT / "tests" / "cases" / "include")}
    done = subprocess.run(command, shell=True, cwd=folder, env=env, capture_output=True, text=True,
                          timeout=BUILD_TIME_LIMIT_S)
    assert done.returncode == 0, f"{command}\n{done.stderr[-2000:]}"
    return done.stdout


def build_once(cache, source, flags, variant):
    """Parallel workers share the cache, and the first that needs a program builds it."""
    folder = cache / hashlib.sha1(repr((source, flags, variant)).encode()).hexdigest()[:12]
    folder.mkdir(parents=True, exist_ok=True)
    program = folder / Path(source).stem
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not program.exists():
            compiler = "$CC" if source.endswith(".c") else "$CXX"
            shell(f'{compiler} $CFLAGS "{PROGRAMS / source}" {flags} -pthread -o {program.name}', folder,
                  variant)
    return program


@dataclasses.dataclass
class Outcome:
    status: int
    out: str
    err: str
    pid: int = dataclasses.field(compare=False)


class Report:
    """A report in JSON. A parent of "" is no instrumented caller, and "*" is any."""

    def __init__(self, text):
        self.json = json.loads(text)
        self.warnings = self.json["run"]["warnings"]
        self.processes = self.json["run"]["processes"]
        self.states = sorted(process["state"] for process in self.processes)
        self.edges = self.json.get("edges")

    def between(self, parent, function):
        return [edge for edge in self.edges
                if edge["function"] == function and parent in ("*", edge["parent"] or "")]

    def edge(self, parent, function):
        (edge,) = self.between(parent, function)
        return edge

    def function(self, name):
        (function,) = (function for function in self.json["functions"] if function["name"] == name)
        return function

    def calls(self, parent, function):
        return sum(edge["calls"] for edge in self.between(parent, function))

    def counts(self, field="calls"):
        """The field by (parent, function), wherever it is not 0."""
        counts = {}
        for edge in filter(lambda edge: edge[field], self.edges):
            pair = edge["parent"] or "", edge["function"]
            counts[pair] = counts.get(pair, 0) + edge[field]
        return counts

    def retired(self):
        return {function["name"] for function in self.json["functions"] if function["retired"]}

    def warns(self, *phrases):
        return any(all(phrase in warning for phrase in phrases) for warning in self.warnings)

    def assert_times_add_up(self, slack=0):
        """Each instant under a root is the self time of one call. Each row is rounded on its own."""
        roots_ns = sum(edge["total_ns"] for edge in self.edges if edge["parent"] is None)
        assert roots_ns > 0
        self_ns = sum(edge["self_ns"] for edge in self.edges)
        assert self_ns == pytest.approx(roots_ns, abs=len(self.edges) + 2, rel=slack)


class Sandbox:
    """A test's folder, and the processes that it has started there."""

    def __init__(self, folder, machine=REAL_MACHINE):
        self.folder = folder
        self.machine = machine
        self.started = []

    def _spawn(self, command, env=None, limits=None, preload=True, **streams):
        def set_limits():
            for kind, value in {**USUAL_LIMITS, **(limits or {})}.items():
                hard = resource.getrlimit(kind)[1]
                resource.setrlimit(kind, (value if hard < 0 else min(value, hard), hard))

        env = {**ENVIRONMENT, "XDG_CACHE_HOME": self.folder / ".cache",
               **(self.machine if preload else {}), **(env or {})}
        process = subprocess.Popen([str(word) for word in command], cwd=self.folder, preexec_fn=set_limits,
                                   env={name: str(value) for name, value in env.items()},
                                   start_new_session=True, **streams)
        self.started.append(process)
        return process

    def start(self, *command, **how):
        """Starts a program that the test talks to through its stdin and stdout."""
        return self._spawn(command, **how, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                           stderr=subprocess.PIPE, bufsize=0)

    def run(self, *command, **how):
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            process = self._spawn(command, **how, stdin=subprocess.DEVNULL, stdout=out, stderr=err)
            status = wait(process)
            out.seek(0), err.seek(0)
            texts = [stream.read().decode(errors="surrogateescape") for stream in (out, err)]
            return Outcome(status, *texts, process.pid)

    def profile(self, *command, status=0, **how):
        """A run in which the library must have nothing to say."""
        outcome = self.run(*command, **how)
        assert (outcome.status, outcome.err) == (status, "")
        return outcome

    def cygprof(self, *arguments, **how):
        return self.run(CYGPROF, *arguments, preload=False, **how)

    def build(self, *steps, variant="gcc-O2"):
        """Builds in this folder, for tests that go on to change the files."""
        for step in steps:
            shell(step, self.folder, variant)

    def read(self, *arguments, reader=CHECKED_READER, **how):
        return self.run(reader, *arguments, preload=False, **how)

    def report(self, *arguments, **how):
        outcome = self.read("--format", "json", *arguments, **how)
        assert outcome.status == 0, outcome.err
        return Report(outcome.out)

    def dumps(self):
        return sorted(self.folder.glob("*.dump"))

    def dump_bytes(self):
        return sum(dump.stat().st_size for dump in self.dumps())

    def close(self):
        for process in self.started:
            # Until it is waited for, its id cannot have passed to a stranger.
            if process.returncode is None:
                os.killpg(process.pid, signal.SIGKILL)
            with contextlib.suppress(BrokenPipeError), process:
                pass


def is_ready(descriptor):
    return bool(select.select([descriptor], [], [], TIME_LIMIT_S)[0])


def wait(process):
    """Popen.wait with a limit polls, and would idle for as long as most programs here take."""
    with open(os.pidfd_open(process.pid), "rb") as ending:
        assert is_ready(ending), f"{process.args} hangs"
    return process.wait()


def read_line(process):
    assert is_ready(process.stdout), f"{process.args} says nothing"
    return process.stdout.readline().decode().strip()
