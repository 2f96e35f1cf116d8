import os
import shutil

import pytest

pytest.register_assert_rewrite("harness", "puppet", "exporting", "viewers")

import harness  # noqa: E402 (its assertions explain themselves only if it is imported after the line above)
from puppet import Puppet  # noqa: E402
from zoning import made  # noqa: E402, F401 (a fixture)


def pytest_sessionstart():
    for path in (harness.LIBRARY, *harness.SCRIPTED_LIBRARIES, harness.CYGPROF, harness.FAST_READER,
                 harness.CHECKED_READER):
        if not path.exists():
            raise pytest.UsageError(f"{path} is missing. Run make test, or set CYGPROF_TEST_BUILD.")


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """build("simple.c") is the path of that program from programs/, which tests must not change."""
    own = tmp_path_factory.getbasetemp()
    cache = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "programs"
    return lambda source, flags="", variant="gcc-O2": harness.build_once(cache, source, flags, variant)


@pytest.fixture
def box(tmp_path, request):
    """The folder of a test that fails is kept."""
    failures = request.session.testsfailed
    sandbox = harness.Sandbox(tmp_path, *request.node.get_closest_marker("machine", harness.real_clock.mark).args)
    yield sandbox
    sandbox.close()
    if request.session.testsfailed == failures:
        shutil.rmtree(tmp_path, ignore_errors=True)


@pytest.fixture
def start_puppet(box, build):
    """start_puppet(SKIP="tiny") is a running Puppet."""
    return lambda variant="gcc-O2", flags="", **settings: Puppet(box, build("puppet.c", flags, variant), **settings)
