"""Makes exports of programs/exported.cpp, and reads from the JSON what they must say."""
import pytest

FILTERS = [[], ["--under", "even,numbered,*step*"], ["--hide", "serve,Key::*"], ["--function", "odd,overloaded"],
           ["--function", "work", "--parent", "op*"], ["--thread", "a*"]]
each_filter = pytest.mark.parametrize("options", FILTERS, ids=" ".join)


def export(box, form, *options, **how):
    """The file, and what was said on stderr."""
    path = box.folder / f"export.{form}"
    outcome = box.read("--format", form, "-o", path, *options, **how)
    assert (outcome.status, outcome.out) == (0, ""), outcome.err
    return path, outcome.err


def labels(report):
    return {None: "", **{function["id"]: function["signature" if function["name"] == "overloaded" else "name"]
                         for function in report.json["functions"]}}


def edges(box, *options):
    report = box.report(*options)
    names = labels(report)
    return {(names[edge["parent_id"]], names[edge["function_id"]]): edge for edge in report.edges}


def functions(box, *options):
    report = box.report("--view", "functions", *options)
    names = labels(report)
    return {names[row["id"]]: row for row in report.json["functions"]}


def paths(box, *options):
    """The rows of the tree by stack. --function and --parent keep the chosen calls and all inside them."""
    pairs = list(zip(options[::2], options[1::2]))
    filters = [word for pair in pairs if pair[0] not in ("--function", "--parent") for word in pair]
    report = box.report("--view", "tree", *filters)
    names, chosen, stacks, rows = labels(report), edges(box, *options), {None: ()}, {}
    for row in report.json["tree"]:
        above = stacks[row["parent_node"]]
        stack = stacks[row["node"]] = (*above, names[row["function_id"]])
        if len(filters) == len(options) or above in rows or (("", *stack)[-2:]) in chosen:
            rows[stack] = row
    assert rows
    return rows


def column(rows, field):
    return {key: row[field] for key, row in rows.items() if row[field]}
