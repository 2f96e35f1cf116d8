"""The spread over MPI ranks."""
import re

import pytest

from harness import LIBRARY, scripted
from merging import assert_same, by_name, merge

MPIRUN = ("mpirun --allow-run-as-root --oversubscribe -H localhost:4 -np 4 --mca pml ob1 --mca btl self,vader "
          "--mca oob_tcp_if_include lo --mca mpi_yield_when_idle 1").split()


def as_rank(box, rank, *command):
    box.profile(*command, env={"PMI_RANK": rank})


def test_the_slowest_of_real_ranks_is_named(box, build):
    program = build("ranks.c", "$(pkg-config --cflags --libs ompi-c)")
    outcome = box.run(*MPIRUN, "-x", f"LD_PRELOAD={LIBRARY}", "-x", "CYGPROF_OUTPUT=rank.%r.dump", program,
                      preload=False)
    assert outcome.status == 0, outcome.err
    assert [dump.name for dump in box.dumps()] == [f"rank.{rank}.dump" for rank in range(4)]
    totals = [box.report(dump).edge("compute", "solve")["total_ns"] for dump in box.dumps()]
    merge(box, "job")
    for operands in [], ["job"]:
        report = box.report(*operands)
        assert [process["rank"] for process in report.processes] == [0, 1, 2, 3]
        edge = report.edge("compute", "solve")
        assert (edge["ranks"], edge["slowest_rank"], edge["rank_max_ns"]) == (4, 2, totals[2])
        assert edge["rank_mean_ns"] == pytest.approx(sum(totals) / 4, abs=2)
        uneven = box.read(*operands).out.split("Uneven over the 4 ranks: ")[1]
        assert uneven.startswith("rank 2 is the slowest, in solve")
        assert re.search(r"^ *2 +solve +compute ", uneven, re.M) and not re.search(r"^ *\d +compute ", uneven, re.M)


def test_a_ranks_threads_count_together(box, build):
    for rank, threads in enumerate([4, 8]):
        as_rank(box, rank, build("threads.c"), threads)
    edge = box.report(".").edge("worker", "task")
    assert (edge["threads"], edge["ranks"]) == (12, 2)
    assert edge["rank_mean_ns"] == pytest.approx(edge["total_ns"] / 2, abs=2)


@scripted
def test_of_two_ranks_the_one_that_waits_is_not_called_the_slowest(box, build):
    for rank in range(2):
        as_rank(box, rank, build("turns.c"), rank)
    assert "one of ranks 0 and 1 may be waiting for the other" in box.read(".").out
    assert "several processes" not in box.read(".").out
    as_rank(box, 1, build("turns.c"), 1)
    assert "Some rank has several processes" in box.read(".").out


def test_without_mpi_there_are_no_ranks(box, build):
    box.profile(build("simple.c"))
    box.profile(build("simple.c"))
    report = box.report(".")
    assert report.edge("", "main")["ranks"] is None and report.processes[0]["rank"] is None
    assert "rank" not in box.read(".").out


@pytest.mark.slow
def test_pooled_ranks_keep_their_spread(box, build):
    for rank in range(260):
        as_rank(box, rank, build("simple.c"), rank)
    assert "pooled" in merge(box, "job", ".")
    assert_same(by_name(box, "job"), by_name(box, "."))
    assert box.report("job").edge("main", "twice")["ranks"] == 259
    assert box.report("--under", "twice", "job").edge("twice", "leaf")["ranks"] is None
    assert "cannot be compared" in box.read("--under", "twice", "job").out
