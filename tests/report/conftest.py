from contextlib import closing
from functools import cache

import pytest

from tests.report.runs import Runs
from tests.server import Server


@pytest.fixture(scope="session")
def result_of(tmp_path_factory):
    """Each kind of run is made once, when a test first asks for it."""

    @cache
    def run(kind):
        with closing(Server()) as server:
            return getattr(Runs(server, tmp_path_factory.mktemp(kind)), kind)()

    return run
