"""Runs each conformance case in tests/cases under each build variant. Its README describes a case."""
import json
import re
import shlex
import shutil

import pytest

from harness import EVERY_VARIANT, FAST_READER, OPTIMISED, ROOT, UNHOOKED, VARIANTS, need_namespaces, needs_root

CASES = ROOT / "tests" / "cases"
DEFAULTS = {"run": "./prog", "exit": 0, "env": {}, "after": [], "compilers": ["gcc", "clang"], "needs": None,
            "absent": [], "some": [], "exhaustive": False, "open_calls": None, "warns": [], "may_warn": [],
            "abandons_hooks": False, "slow": []}
REQUIRED = {"about", "build", "edges"}
EXACT_VARIANTS = [name for name, variant in VARIANTS.items() if not variant.hides_inlined]
QUICK_VARIANTS = ["gcc-O2"]
RETIRING = {"budget": {"CYGPROF_OVERHEAD": "0.01%"}, "some": {"CYGPROF_SKIP": "*e*"}, "all": {"CYGPROF_SKIP": "*"}}


def load(name):
    own = json.loads((CASES / name / "case.json").read_text())
    base = load(own.pop("like")) if "like" in own else {**DEFAULTS, "folders": []}
    case = {**base, **own, "folders": [*base["folders"], CASES / name]}
    assert case.keys() == {*DEFAULTS, *REQUIRED, "folders"}, f"{name} has a missing or unknown key"
    return case


def each_run(variants, quick=()):
    for path in sorted(CASES.glob("*/case.json")):
        case = load(path.parent.name)
        for name in variants:
            is_slow = name in case["slow"] or name not in quick
            marks = [needs_root] * (case["needs"] == "root") + [pytest.mark.slow] * is_slow
            if EVERY_VARIANT[name].family in case["compilers"]:
                yield pytest.param(case, name, id=f"{path.parent.name}-{name}", marks=marks)


def apart_from_inlining(case, refused=()):
    """What still holds of a case when the compiler may inline any function that its sources do not protect."""
    sources = "".join(path.read_text() for folder in case["folders"] for path in folder.glob("*.c*"))
    protected = {"", "*", "main", *re.findall(r"(?:NOINLINE [^(;]*?|LEAF\()(\w+)[()]", sources)}

    def is_protected(name):
        return name.split("::")[-1] in protected and name not in refused

    # The callees of an inlined function pass to its caller, and add to those edges.
    moved = {function for parent, function, *_ in case["edges"] + case["some"] if not is_protected(parent)}
    edges = [edge for edge in case["edges"] if all(map(is_protected, edge[:2]))]
    exact = [edge for edge in edges if edge[0] == "*" or edge[1] not in moved]
    some = [pair for pair in case["some"] if all(map(is_protected, pair))]
    is_whole = (exact, some) == (case["edges"], case["some"])
    return {**case, "edges": exact, "some": some + [edge[:2] for edge in edges if edge[2]],
            "absent": [pair for pair in case["absent"] if pair[1] not in moved],
            "exhaustive": case["exhaustive"] and is_whole,
            "open_calls": case["open_calls"] if is_whole or case["open_calls"] == 0 else None}


def edge_faults(case, report):
    for parent, function, calls in case["edges"]:
        if report.calls(parent, function) != calls:
            yield f"{parent}>{function}: {report.calls(parent, function)} calls, expected {calls}"
    for parent, function in case["some"]:
        if not report.calls(parent, function):
            yield f"{parent}>{function} is missing"
    listed = {(parent, function) for parent, function, *_ in case["edges"] + case["some"]}
    for (parent, function), calls in report.counts().items():
        names = [[parent, function], ["*", function]]
        is_unlisted = case["exhaustive"] and not any(tuple(name) in listed for name in names)
        if is_unlisted or any(name in case["absent"] for name in names):
            yield f"{parent}>{function}: {calls} calls, expected none"
    still_open = report.counts("open_calls")
    if case["open_calls"] not in (None, sum(still_open.values())):
        yield f"open calls: {still_open}, expected {case['open_calls']} in all"


def warning_faults(case, report):
    for phrase in case["warns"]:
        if not report.warns(phrase):
            yield f"no warning says: {phrase}"
    for warning in report.warnings:
        if not any(phrase in warning for phrase in case["warns"] + case["may_warn"]):
            yield f"unexpected warning: {warning}"


def build_and_run_plainly(box, case, variant):
    if case["needs"] == "namespaces":
        need_namespaces()
    for folder in case["folders"]:
        shutil.copytree(folder, box.folder, dirs_exist_ok=True)
    box.build(*case["build"], variant=variant)
    plain = box.run(*shlex.split(case["run"]), env=case["env"], preload=False)
    assert plain.status == case["exit"], f"the case fails even without the library: {plain}"
    return plain


def run_into(box, dumps, case, **env):
    dumps.mkdir()
    return box.run(*shlex.split(case["run"]), env={**case["env"], **env, "CYGPROF_OUTPUT": dumps / "%p.dump"})


def assert_conforms(box, case, variant, dumps, refused=()):
    box.build(*case["after"], variant=variant)
    report = box.report(dumps)
    expected = apart_from_inlining(case, refused) if EVERY_VARIANT[variant].hides_inlined else case
    faults = [*edge_faults(expected, report), *warning_faults(case, report)]
    assert not faults, "; ".join(faults)
    if not report.warns("wrong parent or times"):
        report.assert_times_add_up(slack=0.01 if case["abandons_hooks"] else 0)


@pytest.mark.parametrize("case, variant", each_run(EXACT_VARIANTS, QUICK_VARIANTS))
def test_case(box, case, variant):
    plain = build_and_run_plainly(box, case, variant)
    assert run_into(box, box.folder / "dumps", case) == plain
    assert_conforms(box, case, variant, "dumps")


@pytest.mark.parametrize("case, variant", each_run(OPTIMISED))
def test_retiring_and_sampling_change_no_behaviour(box, case, variant):
    plain = build_and_run_plainly(box, case, variant)
    for name, env in {**RETIRING, "sampled": {"CYGPROF_SAMPLE": "1k"}}.items():
        assert run_into(box, box.folder / name, case, **env) == plain, env
    # Building is most of the time that a case takes, so these variants' counts are checked here.
    if variant not in EXACT_VARIANTS:
        assert run_into(box, box.folder / "dumps", case) == plain
        assert_conforms(box, case, variant, "dumps")
    assert box.report("all", reader=FAST_READER).counts() == {}


@pytest.mark.parametrize("case, variant", each_run(UNHOOKED))
def test_case_when_patched(box, case, variant):
    plain = build_and_run_plainly(box, case, variant)
    libraries = list(box.folder.rglob("*.so*"))
    refused = {function["name"] for path in [*box.folder.glob("prog"), *libraries] for function in json.loads(
        box.cygprof("list", "--patch", "*", "--format", "json", path).out)["functions"] if function["refusal"]}

    def patching(*names):
        modules = ["", *(f"@{path.name}" for path in libraries)]
        return {"CYGPROF_PATCH": ",".join(name + module for name in names for module in modules)}

    assert run_into(box, box.folder / "all", case, **patching("*")) == plain
    assert run_into(box, box.folder / "budget", case, **patching("*"), **RETIRING["budget"]) == plain
    # The others are those that the case keeps from having hooks.
    named = {name for edge in case["edges"] + case["some"] for name in edge[:2]} - {"", "*"}
    assert run_into(box, box.folder / "dumps", case, **patching(*named)) == plain
    # Fibers are told apart by their calls, so one that switches in a refused function can lose its place, with a note.
    if named & refused and box.report("dumps").warns("wrong parent"):
        return
    notes = ["No function that ran matches", "could not be patched", "ended in a tail call", *case["warns"]]
    assert_conforms(box, {**case, "warns": [], "may_warn": case["may_warn"] + notes}, variant, "dumps", refused)
