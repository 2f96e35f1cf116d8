"""One program, built through cygprof cc in ways drawn at random, does what its plain build does, and is counted."""
import random
import shlex
import shutil

import pytest

from harness import PROGRAMS, WRAPPER

QUICK_SEEDS, ALL_SEEDS = 16, 200
COUNTS = {("", "main"): 1, ("main", "walk"): 10, ("main", "blend"): 10, ("walk", "twice"): 10,
          ("walk", "callback"): 10, ("twice", "leaf"): 20}
COMPILERS = ["gcc", "clang"]
LINKERS = ["bfd", "gold", "lld", "mold"]
EITHER_STEP = ["-g", "-pipe", "-fno-plt", "-pthread", "-fcf-protection", "-fstack-protector-all",
               "-fno-omit-frame-pointer", "-fvisibility=hidden", "-ffunction-sections -fdata-sections",
               "-fno-asynchronous-unwind-tables", "-finstrument-functions", "-Wall -Wextra -Werror"]
LINK_STEP = ["-Wl,--gc-sections", "-Wl,-z,now", "-Wl,-z,defs", "-Wl,--as-needed", "-Wl,--fatal-warnings", "-rdynamic"]


class Way:
    """The steps of a build, each a list of groups of words. A group stays together, and the groups are shuffled."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.compiler, linker = COMPILERS[seed % 2], LINKERS[seed // 2 % 4]
        # lld cannot read gcc's intermediate code.
        has_lto = self.chance(0.4) and (self.compiler, linker) != ("gcc", "lld")
        shape = self.random.choice(["one step", "objects", "archive", "shared", "partial"])
        is_pie = self.chance(0.6)
        common = [self.random.choice(["-O0", "-O1", "-O2", "-O3", "-Os"]), *self.some(EITHER_STEP),
                  """'-DGREETING="a $b"'"""]
        if has_lto and shape != "partial":
            common.append(self.random.choice(["-flto", "-flto=thin" if self.compiler == "clang" else "-flto=2"]))
        code = "-fPIE" if is_pie else "-fno-pie"
        link = [*common, f"-fuse-ld={linker}", *self.some(LINK_STEP)]
        program = [*link, "-pie" if is_pie else "-no-pie", "-o app"]
        # With gcc, it is the link that makes the code of -flto.
        self.wraps_link = shape == "one step" or (has_lto and self.compiler == "gcc") or self.chance(0.7)
        self.files = {}
        self.steps = [] if shape == "one step" else [
            self.step(*common, code, "-c", "main.c"),
            self.step(*common, "-fPIC" if shape == "shared" else code, "-c", "part.c")]
        self.compiling = len(self.steps)
        if shape == "one step":
            self.steps.append(self.step(*program, code, "main.c", "part.c"))
        elif shape == "objects":
            self.steps.append(self.step(*program, "main.o", "part.o"))
        elif shape == "archive":
            self.steps += [f"{'gcc-ar' if self.compiler == 'gcc' else 'ar'} rcs libpart.a part.o",
                           self.step(*program, "main.o libpart.a")]
        elif shape == "shared":
            self.steps += [self.step(*link, "-shared", "part.o", "-o libpart.so"),
                           self.step(*program, "main.o -L. -lpart", "'-Wl,-rpath,$ORIGIN'")]
        else:
            self.steps += [self.step("-r", "-nostdlib", "main.o", "part.o", "-o all.o"), self.step(*program, "all.o")]

    def chance(self, share):
        return self.random.random() < share

    def some(self, choices):
        return [choice for choice in choices if self.chance(0.3)]

    def step(self, *groups):
        groups = self.random.sample(groups, len(groups))
        # A response file may name another.
        while self.chance(0.4):
            first, last = sorted(self.random.sample(range(len(groups) + 1), 2))
            name = f"{len(self.files)}.rsp"
            self.files[name] = "\n".join(shlex.quote(word) for word in shlex.split(" ".join(groups[first:last])))
            groups[first:last] = [f"@{name}"]
        return " ".join([self.compiler, *groups])

    def wrapped_steps(self):
        return [f"{WRAPPER} {step}" if step.split()[0] == self.compiler and (i < self.compiling or self.wraps_link)
                else step for i, step in enumerate(self.steps)]


def build_and_run(box, steps):
    """What the steps said, then what the program did."""
    for pattern in "*.o", "*.a", "*.so", "app":
        for product in box.folder.glob(pattern):
            product.unlink()
    said = [box.run("sh", "-c", step, preload=False) for step in steps]
    assert not any(outcome.status for outcome in said), (steps, said)
    return said, box.run("./app", preload=False)


@pytest.mark.parametrize("seed", [pytest.param(seed, marks=[pytest.mark.slow] * (seed >= QUICK_SEEDS))
                                  for seed in range(ALL_SEEDS)])
def test_same_output_and_right_counts(box, seed):
    way = Way(seed)
    print(*way.wrapped_steps(), way.files, sep="\n")
    shutil.copytree(PROGRAMS.parent / "ways", box.folder, dirs_exist_ok=True)
    for name, words in way.files.items():
        (box.folder / name).write_text(words)
    said, plain = build_and_run(box, way.steps)
    assert plain.out.startswith("a $b ")
    assert build_and_run(box, way.wrapped_steps()) == (said, plain)
    assert box.run("./app") == plain
    assert box.report().counts() == COUNTS
