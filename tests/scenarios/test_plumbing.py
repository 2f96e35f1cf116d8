"""Text, top and the page fold C++ plumbing into the user's functions, and name lambdas after their holders."""
import re

import pytest

from harness import PROGRAMS, scripted, scripted_with_hook_cost
from page import data_of, make_page

WIDE = {"COLUMNS": 250}
BUILDS = ["cc-gcc-O2", "gcc-O2", pytest.param("cc-clang-O2", marks=pytest.mark.slow),
          pytest.param("clang-O0", marks=pytest.mark.slow)]
GET, PUT = "shop::Server::route::lambda", "shop::Server::route::lambda#2"
HANDLERS = {GET, PUT, "shop::Task::operator()", "shop::Server::plain", "shop::Server::member"}


@pytest.fixture
def shop(build):
    return lambda variant="cc-gcc-O2": build("plumbing.cpp", "-std=c++17", variant)


def text(box, *arguments, env=WIDE):
    outcome = box.read(*arguments, env=env)
    assert outcome.status == 0, outcome.err
    return outcome.out


def shown_calls(box, *arguments):
    """By (parent, function), as the page has them. clang numbers lambdas through the whole file."""
    data = data_of(make_page(box, *arguments))
    names = {row["id"]: re.sub(r"(?<!route)::lambda#\d+", "::lambda", row["name"]) for row in data["functions"]}
    calls = {}
    for edge in data["edges"]:
        pair = names.get(edge["parent_id"]), names[edge["function_id"]]
        calls[pair] = calls.get(pair, 0) + edge["calls"]
    return calls


@pytest.mark.parametrize("variant", BUILDS)
def test_each_callable_is_one_function_under_its_real_caller(box, shop, variant):
    box.profile(shop(variant))
    calls = shown_calls(box)
    assert calls.items() >= {("shop::Server::serve", handler): 200 for handler in HANDLERS}.items()
    assert calls[None, "shop::in_thread::lambda"] == calls["shop::in_thread::lambda", "shop::Server::serve"] == 1
    assert calls["shop::just_once", "shop::just_once::lambda"] == calls["shop::in_task", "shop::in_task::lambda"] == 1
    once = {"shop::by_pointer", "shop::in_future::lambda", "shop::in_task::lambda", "shop::just_once::lambda"}
    assert ({parent: count for (parent, function), count in calls.items() if function == "shop::work"} ==
            dict.fromkeys(HANDLERS, 200) | dict.fromkeys(once, 1))
    assert not any("_Function_" in function or "__invoke" in function for _, function in calls)


def test_a_thread_that_runs_only_code_without_hooks_keeps_its_time(box, shop):
    box.profile(shop())
    data = data_of(make_page(box))
    (thread,) = (row for row in data["functions"] if "int (*)(unsigned int)" in row["name"] and "_M_run" in row["name"])
    assert thread["self_ns"] >= 3e6


@scripted
def test_one_option_shows_everything_and_json_and_csv_keep_every_row(box, shop):
    box.profile(shop(), 200)
    folded = text(box, "--limit", 0)
    assert "std::" not in folded and "--plumbing shows it" in folded
    handlers = [edge for edge in box.report().edges if edge["function"].endswith("::_M_invoke")]
    assert [edge["calls"] for edge in handlers] == [200] * 5
    assert text(box, "--format", "csv") == text(box, "--format", "csv", "--plumbing")
    unfolded = text(box, "--limit", 0, "--view", "functions", "--plumbing")
    assert unfolded.count("::_M_invoke") == 5 and "--plumbing" not in unfolded
    assert sum(function.endswith("::_M_invoke") for _, function in shown_calls(box, "--plumbing")) == 5


@scripted
@pytest.mark.parametrize("variant", BUILDS)
def test_slow_calls_and_tails_are_about_the_lambda_and_its_line(box, shop, variant):
    box.profile(shop(variant), 1000)
    slow, tail = text(box, "--view", "slow"), text(box, "--view", "tail")
    assert re.search(rf"^1\. {GET} took 4\.00 ms .* blocked in its own code", slow, re.M) and "std::" not in slow
    assert re.search(rf"^{GET} ← shop::Server::serve: ", tail, re.M)
    assert re.search(rf"100% +100% +waited for usleep in {GET}$", tail, re.M) and "std::" not in tail
    first = next(number for number, line in enumerate((PROGRAMS / "plumbing.cpp").read_text().splitlines(), 1)
                 if "on_get = [" in line)
    assert re.search(rf" {GET} .* plumbing\.cpp:({first}|{first + 1})$", text(box, "--view", "functions"), re.M)


@pytest.mark.parametrize("columns", [60, 250])
def test_any_name_can_be_pasted_back_as_it_is_shown(box, shop, columns):
    box.profile(shop())
    for options in [], ["--plumbing"]:
        rows = text(box, "--view", "functions", "--limit", 0, *options, env={"COLUMNS": columns})
        start = next(line.index("function") for line in rows.splitlines() if " function " in line and "%" in line)
        names = {re.split(r"  | \*", line[start:])[0] for line in rows.splitlines() if re.match(r" *[\d.]+%", line)}
        assert len(names) >= 15
        report = box.report("--view", "functions", *(word for name in names for word in ("--function", name)))
        assert not report.warns("No function matches")


@scripted
def test_filters_go_by_what_is_shown_and_still_find_plumbing_by_its_own_name(box, shop):
    box.profile(shop(), 200)
    assert shown_calls(box, "--under", GET) == {("shop::Server::serve", GET): 200, (GET, "shop::work"): 200}
    assert ("shop::Server::serve", GET) in shown_calls(box, "--hide", "std::*")
    assert shown_calls(box, "--hide", GET)["shop::Server::serve", "shop::work"] == 200
    assert text(box, "--view", "functions", "--function", "_M_invoke").count(" 200  ") == 5


@pytest.mark.parametrize("variant", ["cc-gcc-O2", "gcc-O2"])
def test_the_library_knows_a_lambda_by_the_name_that_is_shown(box, shop, variant):
    box.profile(shop(variant), 200, env={"CYGPROF_SKIP": PUT})
    report = box.report()
    assert report.retired() and all("#2}" in name for name in report.retired()) and not report.warns("matches")


def test_a_lambda_is_patched_by_the_name_that_is_shown(box, shop):
    assert box.cygprof("run", "--patch", GET, "--", shop("plain-gcc-O0"), 200).status == 0
    assert shown_calls(box) == {(None, GET): 200}


@scripted_with_hook_cost
def test_a_budget_keeps_timing_a_handler_that_the_loop_calls_through_plumbing(box, shop):
    box.profile(shop("gcc-O2"), 5000, env={"CYGPROF_OVERHEAD": "0.1%"})
    assert "shop::work" in box.report().retired()
    calls = shown_calls(box)
    for handler in GET, PUT, "shop::Task::operator()", "shop::Server::plain":
        assert calls["shop::Server::serve", handler] == 5000


@scripted
def test_code_that_is_inlined_in_plumbing_stays_the_callables_though_it_calls_its_namesake(box, build):
    box.profile(build("busy_plumbing.cpp", "-g0", "cc-clang-O2"))
    self_ns = {}
    for row in data_of(make_page(box))["functions"]:
        self_ns[row["name"]] = self_ns.get(row["name"], 0) + row["self_ns"]
    assert (self_ns["Job::operator()"], self_ns["dispatch"]) == pytest.approx((200.2e6, 0.2e6), rel=0.01)


@scripted
def test_a_lock_is_held_by_the_users_function_and_not_by_the_librarys_under_it(box, build):
    box.profile(build("busy_plumbing.cpp", "-g0", "gcc-O2"), "lock", "once")
    (wait,) = (row for row in box.report("--view", "waits").json["blocking"] if row["wait_object"] == "table_lock")
    assert wait["holder_function"].startswith("std::for_each<")
    assert re.search(r" table_lock +reorder \(thread ", text(box, "--view", "waits"))


def test_a_timed_function_keeps_its_percentiles_when_retired_plumbing_is_folded_into_it(box, build):
    """The budget also looks at the name of `solve`, and would take hours to demangle all of it."""
    box.profile(build("busy_plumbing.cpp", "-g0", "cc-clang-O2"), "solve",
                env={"CYGPROF_OVERHEAD": "3%", "CYGPROF_KEEP": "request"})
    assert any(name.endswith("_M_invoke") for name in box.report().retired())
    rows = text(box, "--view", "functions")
    assert re.search(r" request +200 +[\d.]+\w+ +[\d.]+\w+ +[\d.]+\w+", rows) and "_M_invoke" not in rows
    assert "its name in CYGPROF_KEEP" in text(box, "--view", "tail", "--function", "step")


@pytest.mark.slow
@pytest.mark.parametrize("variant", ["cc-gcc-O2", "cc-clang-O2", "gcc-O2"])
def test_asios_handlers_are_the_users_functions(box, build, variant):
    box.profile(build("asio.cpp", "-std=c++17", variant))
    calls = shown_calls(box)
    loop, step = "asio::detail::scheduler::run", "Session::receive::lambda [I/O step]"
    assert calls[loop, "Session::send::lambda"] == calls["Session::send::lambda", "account"] == 400
    assert calls[loop, "Chore::operator()"] == calls[loop, "main::lambda"] == 1
    # A step of async_read is not a call of its handler, which has a count only where it is not inlined.
    assert calls[loop, step] > 100 and calls.get((step, "Session::receive::lambda"), 100) == 100
    assert not any("do_complete" in function for _, function in calls)
