"""Builds the workloads, and the reference hooks that cygprof is measured against."""
import hashlib
import subprocess
from collections.abc import Sequence
from pathlib import Path

HERE = Path(__file__).resolve().parent
DUKTAPE = Path("/usr/share/duktape")
INCLUDE = HERE.parent / "include"
HOOKS = ("-finstrument-functions",)

Command = Sequence[str | Path]


def hooks_fingerprint(build: Path, compiler: str = "gcc") -> bytes:
    """All that `cygprof cc` adds to a build. The command's own bytes change far more often."""
    flags = subprocess.check_output([build / "cygprof", "cc", "--print", compiler, "-x", "c", "/dev/null"])
    files = sorted((build / "cygprof-cc").iterdir())
    return flags.replace(bytes(build), b"") + b"".join(path.read_bytes() for path in files)


def compiled(build: Path, compiler: str, sources: list[Path], flags: Sequence[str], wrapped: bool = False) -> Path:
    """The path of the built program. Builds are cached by their command, sources, headers and hooks."""
    if sources[0].suffix == ".cpp":
        compiler = {"gcc": "g++", "clang": "clang++"}[compiler]
    prefix: Command = [build / "cygprof", "cc"] if wrapped else []
    command: Command = [*prefix, compiler, "-O2", "-g", *flags, f"-I{DUKTAPE}", f"-I{INCLUDE}", *sources, "-lm"]
    headers = [INCLUDE / "cygprof.h", *sorted(sources[0].parent.glob("*.h"))]
    inputs = b"".join(path.read_bytes() for path in [*sources, *headers])
    inputs += hooks_fingerprint(build, compiler) if wrapped else b""
    output = build / "bench" / f"{sources[0].stem}-{hashlib.sha1(repr(command).encode() + inputs).hexdigest()[:10]}"
    if not output.exists():
        output.parent.mkdir(exist_ok=True)
        subprocess.run([*command, "-o", output], check=True)
    return output


def workload(build: Path, name: str, flags: Sequence[str] = HOOKS, compiler: str = "gcc",
             wrapped: bool = False) -> Path:
    """A program from workloads/. `wrapped` builds it through `cygprof cc`."""
    sources = [*(HERE / "workloads").glob(f"{name}.c*"), *([DUKTAPE / "duktape.c"] if name == "js" else [])]
    return compiled(build, compiler, sources, flags, wrapped)


def hooks(build: Path, name: str) -> Path:
    """A library from hooks/, to preload in cygprof's place."""
    return compiled(build, "gcc", [HERE / "hooks" / f"{name}.c"], ("-shared", "-fPIC"))


def true_calls(build: Path, command: Command) -> int:
    """How many calls a program of one thread makes, counted without cygprof."""
    env = {"LD_PRELOAD": hooks(build, "counter")}
    return int(subprocess.run(command, env=env, capture_output=True, check=True).stderr)
