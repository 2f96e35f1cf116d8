"""What the zones of cygprof.h cost."""
from pathlib import Path

from figures import Figure, Figures, detail
from measure import Contender, least, preloaded
from programs import HOOKS, workload
from promises import all_timed

OFF_MILLIONS, ON_MILLIONS = 300, 4
THOUSANDS = 2000
# A busy neighbour on the core spoils most long runs, and spares some short ones.
ON_ROUNDS = 6
ZONED = ('-DCATEGORY="debug.mix"',)


def zones(build: Path) -> Figures:
    """A zone that is off against no zone, and one that is on against an instrumented call."""
    env = preloaded(build)
    for compiler in ("gcc", "clang"):
        bare, hooked, zoned = (workload(build, "zone", flags, compiler) for flags in ((), HOOKS, ZONED))

        t = least(build, bare=Contender([bare, str(OFF_MILLIONS)], env),
                  off=Contender([zoned, str(OFF_MILLIONS)], env, all_timed(1)))
        yield Figure(f"{compiler}, off", (t["off"] - t["bare"]) * 1e3 / OFF_MILLIONS, " ns more than no zone", 1)

        timed = all_timed(ON_MILLIONS * 1000000 + 1)
        call = Contender([hooked, str(ON_MILLIONS)], env, timed)
        on = Contender([zoned, str(ON_MILLIONS)], {**env, "CYGPROF_CATEGORIES": "debug.*"}, timed)
        rounds = [least(build, call=call, on=on) for _ in range(ON_ROUNDS)]
        t = {name: min(times[name] for times in rounds) for name in rounds[0]}
        detail(f"{compiler}: a zone that is on takes {t['on'] * 1e3 / ON_MILLIONS:.1f} ns")
        # Both run the same hooks. The target is 1, plus the noise of two measurements.
        yield Figure(f"{compiler}, on", t["on"] / t["call"], "x an instrumented call", 1.03)


def requests(build: Path) -> Figures:
    """A tag and a span against a zone, and what the library adds to a lock or a read that does not wait."""
    program, env = workload(build, "request", ()), preloaded(build)

    def contender(way: str, calls: int = 0) -> Contender:
        return Contender([program, way, str(THOUSANDS)], env, all_timed(calls + 1))

    passes = THOUSANDS * 1000
    contenders = {way: contender(way, passes) for way in ("zone", "tag", "span")}
    for way in "none", "lock", "read":
        contenders[way] = Contender([program, way, str(THOUSANDS)], env)
        contenders[f"bare_{way}"] = Contender([program, way, str(THOUSANDS)], {})
    rounds = [least(build, **contenders) for _ in range(2)]
    ns = {name: min(times[name] for times in rounds) * 1e9 / passes for name in contenders}
    zone = ns["zone"] - ns["none"]
    detail(f"a zone takes {zone:.1f} ns, and a bare read {ns['bare_read'] - ns['bare_none']:.0f} ns")
    yield Figure("a tag", (ns["tag"] - ns["zone"]) / zone, "x a zone", 1.5)
    yield Figure("a span, entered once", (ns["span"] - ns["none"]) / zone, "x a zone", 4)
    for way, words in ("lock", "a free mutex, taken and let go"), ("read", "a quick read"):
        yield Figure(words, ns[way] - ns["none"] - (ns[f"bare_{way}"] - ns["bare_none"]), " ns more", 5)
