"""Builds programs with frames and GPU zones, and reads the frames view."""
import pytest

from harness import PROGRAMS
from zoning import STRICT, compiler

GL_LIBRARIES = "-lEGL -lOpenGL -lm"


def ways(*quick):
    """A way is one of zoning.py's and a language, such as "gcc-plain-O2:c". Those that are not named are slow."""
    every = [f"{family}-{rest}:{language}" for family in ("gcc", "clang") for language in ("c", "c++")
             for rest in ("plain-O0", "plain-O2", "hooks-O2-g", "cc-O2-g")]
    return pytest.mark.parametrize("way", [way if way in quick else pytest.param(way, marks=pytest.mark.slow)
                                           for way in every])


def command_for(way, source):
    way, language = way.split(":")
    return f'{compiler(way, language)} {STRICT} -pthread -x {language} "{PROGRAMS / source}" -x none'


def frames_of(box, *arguments):
    return {row["name"]: row for row in box.report("--view", "frames", *arguments).json["frames"]}


def text_of(box, *arguments):
    """On one line."""
    outcome = box.read("--view", "frames", *arguments)
    assert (outcome.status, outcome.err) == (0, "")
    return " ".join(outcome.out.split())


def numbers(row):
    return [time["number"] for time in row["times"]]


def span(first, last):
    return list(range(first, last + 1))


def worst(row, number):
    (frame,) = (frame for frame in row["worst"] if frame["number"] == number)
    return frame
