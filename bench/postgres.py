"""What a budget costs a real server: PostgreSQL 15 under pgbench. Run alone, this file measures one load once.

It fetches the source with apt-get source, which needs a deb-src line, or takes it from the folder that
POSTGRES_SOURCE names. It builds that twice, which takes some minutes, and keeps the results in the build's bench
folder. A change to the flags or files of cygprof cc rebuilds one of them; a change to the library does not.

Each run has a new server with no warm-up, on a Unix socket in a private folder, and as the user nobody if you are
root. Its cost is the CPU time of all the server's processes from the start of the load, those that have ended
included.
"""
import argparse
import contextlib
import hashlib
import os
import pwd
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from figures import Figure, Figures, detail
from measure import BUDGET, Environment, whole_report
from programs import Command, hooks_fingerprint

PACKAGE = "postgresql-15"
CONFIGURE = ("--without-readline", "--without-zlib")
PARTS = ("backend", "backend/snowball", "pl/plpgsql", "timezone", "interfaces/libpq", "bin/initdb", "bin/pgbench")
ROUNDS = 3
TIMEOUT_SECONDS = 300
# pgbench asks for the tables' scale and partitions before it starts.
OPENING_STATEMENTS = 2


class Load(NamedTuple):
    options: str  # of pgbench
    target: float


LOADS = {"busy": Load("-S -c32 -T10", 1.10), "paced": Load("-S -c16 -R300 -T10", 1.15),
         "connecting": Load("-S -C -t200", 1.5)}


class Run(NamedTuple):
    transactions: int
    cpu_seconds: float
    dump_bytes: int

    def cost_us(self) -> float:
        return self.cpu_seconds / self.transactions * 1e6


def source(build: Path) -> Path:
    if named := os.environ.get("POSTGRES_SOURCE"):
        return Path(named).resolve()
    folder = build / "bench" / "postgres-source"
    folder.mkdir(parents=True, exist_ok=True)
    pattern = f"{PACKAGE}-*/configure"
    if not any(folder.glob(pattern)) and subprocess.run(["apt-get", "-qq", "source", PACKAGE], cwd=folder).returncode:
        sys.exit(f"bench: cannot fetch {PACKAGE}. Give apt a deb-src line, or set POSTGRES_SOURCE to its source folder")
    return max(folder.glob(pattern)).parent


def installed(build: Path, wrapped: bool) -> Path:
    """The prefix of a build, which works wherever it is copied. It is cached, and outlasts changes to the library."""
    configure = source(build) / "configure"
    inputs = [configure.read_bytes(), repr((CONFIGURE, PARTS)).encode(), subprocess.check_output(["gcc", "--version"]),
              hooks_fingerprint(build) if wrapped else b""]
    prefix = build / "bench" / f"postgres-{hashlib.sha1(b''.join(inputs)).hexdigest()[:10]}"
    if prefix.exists():
        return prefix
    compiler = f"{build / 'cygprof'} cc gcc" if wrapped else "gcc"
    detail(f"building {prefix} with {compiler}, which takes minutes")
    prefix.parent.mkdir(exist_ok=True)
    # PostgreSQL's makefiles act differently within another make.
    env = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "MFLAGS"))}
    with tempfile.TemporaryDirectory(dir=prefix.parent) as scratch:
        steps: list[Command] = [[configure, *CONFIGURE, f"--prefix={scratch}/install", f"CC={compiler}"],
                                ["make", "-s", "-C", "src/backend", "generated-headers"]]
        steps += [["make", "-s", f"-j{os.cpu_count()}", "-C", f"src/{part}", "install"] for part in PARTS]
        for step in steps:
            subprocess.run(step, cwd=scratch, env=env, stdout=subprocess.DEVNULL, check=True)
        Path(scratch, "install").rename(prefix)
    return prefix


def cpu_seconds_so_far(postmaster: int) -> float:
    """The kernel gives the children that have ended as two sums, each rounded down to a tick."""
    process = Path(f"/proc/{postmaster}")
    living = [postmaster, *(process / f"task/{postmaster}/children").read_text().split()]
    living_ns = sum(int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) for pid in living)
    ended_ticks = sum(int(field) + 0.5 for field in (process / "stat").read_text().rpartition(")")[2].split()[13:15])
    return living_ns / 1e9 + ended_ticks / os.sysconf("SC_CLK_TCK")


def stop(server: subprocess.Popen[bytes], how: signal.Signals) -> float:
    """Returns the CPU seconds that it and all its children have used."""
    os.kill(server.pid, how)
    _, server.returncode, usage = os.wait4(server.pid, 0)
    return float(usage.ru_utime + usage.ru_stime)


class Site:
    """A private folder with both builds, the library, a database and the socket. PostgreSQL refuses to run as root, and
    another user may not be able to read the build's folder."""

    def __init__(self, folder: Path, build: Path, library: Path) -> None:
        self.folder = folder
        self.dumps = folder / "dumps"
        self.user: dict[str, Any] = {}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            self.user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
        for side in ("plain", "wrapped"):
            shutil.copytree(installed(build, side == "wrapped"), folder / side, symlinks=True)
        self.library = shutil.copy(library, folder / "libcygprof.so")
        self.env = {"PATH": os.defpath, "LC_ALL": "C", "PGHOST": str(folder), "PGDATABASE": "postgres",
                    "LD_LIBRARY_PATH": str(self.program("plain", "libpq.so").parent)}
        self.run(self.program("plain", "initdb"), "--no-sync", "--auth=trust", "-D", "first")
        with self.serving("plain", "first", {}) as server:
            self.run(self.program("plain", "pgbench"), "--initialize", "--quiet")
            stop(server, signal.SIGINT)

    def program(self, side: str, name: str) -> Path:
        """Debian's patches move things about."""
        return next((self.folder / side).rglob(name))

    def run(self, *command: str | Path) -> str:
        done = subprocess.run(command, cwd=self.folder, env=self.env, capture_output=True, text=True,
                              timeout=TIMEOUT_SECONDS, **self.user)
        if done.returncode:
            sys.exit(f"bench: {Path(command[0]).name} ended with status {done.returncode}\n{done.stderr}")
        return str(done.stdout)

    @contextlib.contextmanager
    def serving(self, side: str, data: str, env: Environment) -> Iterator[subprocess.Popen[bytes]]:
        """Waits by the pid file, since a first connection would warm the server up."""
        command: Command = [self.program(side, "bin/postgres"), "-D", data, "-k", self.folder, "-c",
                            "listen_addresses=", "-c", "autovacuum=off", "-c", "fsync=off"]
        log, pid_file = self.folder / "log", self.folder / data / "postmaster.pid"
        with log.open("w") as output:
            server = subprocess.Popen(command, cwd=self.folder, env={**self.env, **env}, stderr=output, **self.user)
        try:
            deadline = time.monotonic() + TIMEOUT_SECONDS
            while not (pid_file.exists() and "ready" in pid_file.read_text().split()):
                if server.poll() is not None or time.monotonic() > deadline:
                    sys.exit(f"bench: PostgreSQL did not start\n{log.read_text()}")
                time.sleep(0.05)
            # The process that started the database up may still be ending.
            time.sleep(0.2)
            yield server
        finally:
            if server.returncode is None:
                stop(server, signal.SIGQUIT)
        for complaint in re.findall(r"^cygprof: .*", log.read_text(), re.M)[:1]:
            detail(complaint)

    def dump_bytes(self) -> int:
        return sum(dump.stat().st_size for dump in self.dumps.iterdir())

    def measure(self, load: Load, settings: Environment | None) -> Run:
        """On a new server, which is the plain build if there are no settings. Its dumps stay until the next run."""
        self.run("rm", "-rf", "data", self.dumps)
        self.run("cp", "-a", "first", "data")
        self.run("mkdir", self.dumps)
        env = {**settings, "LD_PRELOAD": str(self.library), "CYGPROF_OUTPUT": f"{self.dumps}/"} if settings else {}
        with self.serving("wrapped" if settings else "plain", "data", env) as server:
            before_seconds, before_bytes = cpu_seconds_so_far(server.pid), self.dump_bytes()
            said = self.run(self.program("plain", "pgbench"), "--no-vacuum", *load.options.split())
            # This way of stopping does no work of its own.
            cpu_seconds = stop(server, signal.SIGQUIT) - before_seconds
        (transactions,) = re.findall(r"actually processed: (\d+)", said)
        return Run(int(transactions), cpu_seconds, self.dump_bytes() - before_bytes)


def compare(site: Site, reader_build: Path, load: Load, settings: Environment, rounds: int) -> Figures:
    """Each side's cost is the least of its interleaved runs."""
    plain, ours, miscounted = [], [], []
    for _ in range(rounds):
        plain.append(site.measure(load, None))
        run = site.measure(load, settings)
        ours.append(run)
        found = whole_report(reader_build, site.dumps)
        calls = sum(function["calls"] for function in found["functions"] if function["name"] == "exec_simple_query")
        miscounted.append(abs(calls - run.transactions - OPENING_STATEMENTS))
        hooks, pauses = ((ns or 0) / 1e9 / run.cpu_seconds
                         for ns in (found["run"]["overhead_ns"], (found["run"]["pauses"] or {}).get("sum_ns")))
        detail(f"{load.options}: plain {plain[-1].cost_us():,.1f} us a transaction, cygprof {run.cost_us():,.1f} for "
               f"{run.transactions:,}; of that the report claims {hooks:.1%} for hooks and {pauses:.1%} for pauses; "
               f"{run.dump_bytes / 1e3:,.0f} KB of dumps")
    ratio = min(map(Run.cost_us, ours)) / min(map(Run.cost_us, plain))
    yield Figure(f"pgbench {load.options}", ratio, "x the plain build", load.target)
    yield Figure("error in the calls of exec_simple_query", max(miscounted), "", 0)
    if "-C" in load.options.split():
        yield Figure("dump for a connection", max(run.dump_bytes / run.transactions for run in ours) / 1e3, " KB", 100)


def postgres(build: Path) -> Figures:
    """PostgreSQL's CPU time for a transaction, with CYGPROF_OVERHEAD=3% against the plain build."""
    with tempfile.TemporaryDirectory() as scratch:
        site = Site(Path(scratch), build, build / "libcygprof.so")
        for load in LOADS.values():
            yield from compare(site, build, load, {"CYGPROF_OVERHEAD": BUDGET}, ROUNDS)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="The server gets this command's CYGPROF_ variables.")
    parser.add_argument("load", choices=LOADS)
    parser.add_argument("--build", type=Path, default=Path("build"), help="whose cygprof cc builds the server")
    parser.add_argument("--library", type=Path, help="another build's; the cygprof-report beside it reads the dumps")
    parser.add_argument("--pgbench", metavar="OPTIONS", help="in place of the load's own, as in --pgbench='-S -T3'")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="where to copy the dumps")
    options = parser.parse_args()
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    library = (options.library or options.build / "libcygprof.so").resolve()
    load = Load(options.pgbench or LOADS[options.load].options, LOADS[options.load].target)
    settings = {name: value for name, value in os.environ.items() if name.startswith("CYGPROF_")}
    with tempfile.TemporaryDirectory() as scratch:
        site = Site(Path(scratch), options.build.resolve(), library)
        figures = list(compare(site, library.parent, load, {"CYGPROF_OVERHEAD": BUDGET, **settings}, 1))
        if options.keep:
            shutil.copytree(site.dumps, options.keep, dirs_exist_ok=True)
    print(*figures, sep="\n")
    return 0 if all(figure.is_met() for figure in figures) else 1


if __name__ == "__main__":
    sys.exit(main())
