import pytest

from web.server.school import School
from web.server.term import graded_once, open_term  # noqa: F401


@pytest.fixture(scope="session")
def releases(tmp_path_factory):
    return tmp_path_factory.mktemp("releases")


@pytest.fixture
def open_school(tmp_path_factory, releases):
    """Opens a course server. Its keywords are those of `School`."""
    opened = []

    def open_one(**settings):
        folder = tmp_path_factory.mktemp("school")
        opened.append(School(folder, **{"releases": releases} | settings))
        return opened[-1]

    yield open_one
    for school in opened:
        school.close()


@pytest.fixture
def school(open_school):
    return open_school()
