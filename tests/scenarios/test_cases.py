"""Runs each conformance case in tests/cases under each build variant. Its README describes a case."""
import json
import os
import shlex
import shutil

import pytest

from harness import ROOT, VARIANTS, need_namespaces, needs_root

CASES = ROOT / "tests" / "cases"
DEFAULTS = {"run": "./prog", "exit": 0, "env": {}, "after": [], "compilers": ["gcc", "clang"], "needs": None,
            "absent": [], "some": [], "exhaustive": False, "open_calls": None, "warns": [], "may_warn": [],
            "abandons_hooks": False, "slow": []}
REQUIRED = {"about", "build", "edges"}


def load(name):
    own = json.loads((CASES / name / "case.json").read_text())
    base = load(own.pop("like")) if "like" in own else {**DEFAULTS, "folders": []}
    case = {**base, **own, "folders": [*base["folders"], CASES / name]}
    assert case.keys() == {*DEFAULTS, *REQUIRED, "folders"}, f"{name} has a missing or unknown key"
    return case


def each_run():
    for path in sorted(CASES.glob("*/case.json")):
        case = load(path.parent.name)
        for name, variant in VARIANTS.items():
            marks = [needs_root] * (case["needs"] == "root") + [pytest.mark.slow] * (name in case["slow"])
            if variant.family in case["compilers"]:
                yield pytest.param(case, name, id=f"{path.parent.name}-{name}", marks=marks)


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


@pytest.mark.parametrize("case, variant", each_run())
def test_case(box, case, variant):
    if case["needs"] == "namespaces":
        need_namespaces()
    for folder in case["folders"]:
        shutil.copytree(folder, box.folder, dirs_exist_ok=True)
    box.build(*case["build"], variant=variant)
    command = shlex.split(case["run"])
    plain = box.run(*command, env=case["env"], preload=False)
    assert plain.status == case["exit"], f"the case fails even without the library: {plain}"

    dumps = box.folder / "dumps"
    os.mkdir(dumps)
    assert box.run(*command, env={**case["env"], "CYGPROF_OUTPUT": dumps / "%p.dump"}) == plain
    box.build(*case["after"], variant=variant)
    report = box.report(dumps)
    faults = [*edge_faults(case, report), *warning_faults(case, report)]
    assert not faults, "; ".join(faults)
    if not report.warns("wrong parent or times"):
        report.assert_times_add_up(slack=0.01 if case["abandons_hooks"] else 0)
