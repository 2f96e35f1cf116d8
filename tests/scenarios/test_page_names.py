"""C++ names on the page: how they are shortened, found and copied."""
import re

import pytest

from harness import FAST_READER, scripted
from page import data_of, prepared

pytestmark = pytest.mark.slow
pytest_plugins = ["browsing"]

DOCUMENT = "storage::version_3_11_2::document<…>::"
LAMBDA, TASK = "network_services::Server::start::lambda", "(anonymous namespace)::Task::operator()"


def found(tab, search):
    """The names that a search finds, in the table or in the flame graph."""
    tab.paste(search)
    return sorted(tab.all("td .words, .box.match .words"))


@scripted
def test_a_search_counts_template_arguments_only_if_it_has_some(named, any_tab):
    tab = any_tab
    dump, destructors = [DOCUMENT + "dump"], [DOCUMENT + "~document"] * 2
    finds = ["storage::ordered_map<…>::find"] * 2
    expected = {
        "document::dump": dump, "DOCUMENT<…>::dump": dump, "document‹…›::dump †": dump, "…ment::dump * ↻ ∥": dump,
        "~ ≈ storage*dump": dump, "~…document::dump": dump, "…>::dump": dump, "dump::document": [],
        "ordered_map": finds, "ordered_map<…>": finds, "storage::ordered_map::find": finds, "a_pair": [], "char>": [],
        "ordered_map<int,char>": finds[:1], "ordered_map‹int, long›::find": finds[:1],
        "ordered_map<int, long> operator<<": [DOCUMENT + "operator<<"], "a_pair*< dump": dump,
        "document::operator<<": [DOCUMENT + "operator<<"], "~document": destructors,
        "start::lambda": [LAMBDA], "Task::operator()": [TASK],
        "start::Local::step": ["network_services::Server::start(int, char)::Local::step"],
    }
    tab.open(named, "view=functions&rows=function")
    assert {search: found(tab, search) for search in expected} == expected
    assert found(tab, "* ~ †") == found(tab, "")
    tab.go("view=flame")
    for search, names in expected.items():
        tab.paste(search)
        assert tab.all(".tools [role=status]")[0].startswith(f"{len(names)} path"), search
    assert found(tab, "document::dump") == dump
    tab.settle()


@scripted
def test_a_name_is_found_as_the_text_report_and_the_page_show_it(box, named, tab):
    functions = {function["id"]: function for function in data_of(named)["functions"]}
    ids = [row["id"] for row in box.report("--view", "functions").json["functions"]]
    shown = {(number, function[key]) for number, function in functions.items() for key in ("name", "signature")}
    for width in 200, 80, 60, 40:
        lines = box.read("--view", "functions", "--limit", 0, env={"COLUMNS": width}, reader=FAST_READER).out
        names = re.findall(r"^ *[\d.]+% +(?:[\d.]+[nµm]?s +)?(.+?) +1\b(?= |$)", lines, re.M)
        shown |= set(zip(ids, names, strict=True))
    assert any(name.startswith("…") for _, name in shown) and len(shown) > 2 * len(ids)
    tab.open(named, "view=functions&rows=function")
    for number, name in shown:
        tab.paste(name)
        assert f"#view=function&id={number}" in tab.all("td a", "e.hash"), name
    tab.settle()


@scripted
def test_a_copied_name_is_a_filter_for_its_function(box, named, any_tab):
    tab = any_tab
    data = data_of(named)
    for function in data["functions"]:
        function["retired"] = True
    tab.open(prepared(named, data), "view=functions&rows=function")
    copied = tab.all("td .name", "(getSelection().selectAllChildren(e), [e.hash, getSelection().toString()])")
    assert len(copied) == len(data["functions"])
    for link, text in copied:
        (function,) = (function for function in data["functions"] if link.endswith(f"id={function['id']}"))
        assert text.strip("\n") == function["scope"] + function["base"]
        kept = box.report("--view", "functions", "--function", text.strip("\n"), reader=FAST_READER).json["functions"]
        assert function["id"] in [row["id"] for row in kept] and len(kept) <= 2, text


@scripted
def test_a_short_name_keeps_the_holder_of_a_lambda_or_an_operator(named, tab):
    tab.open(named, "view=functions&rows=function")
    tab.resize(390)
    whole = tab.all(".base", "e.scrollWidth > e.clientWidth || e.textContent")
    assert {"start::lambda", "Task::operator()"} <= set(whole)
    assert any(tab.all(".scope", "e.scrollWidth > e.clientWidth"))
    assert not [base for base in tab.all(".base") if base.startswith(("lambda", "operator"))]


@scripted
def test_a_tooltip_has_a_templates_own_name(named, tab):
    tab.open(named, "view=flame&search=dump")
    tab.point_at(".box.match")
    assert tab.all("#tip code", "[e.textContent, e.scrollHeight > e.clientHeight]")[0] == [DOCUMENT + "dump", False]
    assert "a_pair_with_a_name" in tab.all("#tip")[0]
    tab.go("view=functions&rows=function&search=dump")
    (hint,) = tab.all("td .name", "e.title")
    assert hint.startswith(DOCUMENT + "dump\n") and "named.cpp:" in hint and len(hint) < 1000
