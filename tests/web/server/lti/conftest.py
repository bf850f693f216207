import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from web.server.lti.campus import Campus
from web.server.lti.open_edx import OpenEdx
from web.server.lti.stand_in import StandIn, signing_key


@pytest.fixture(scope="module")
def stand_in():
    lms = StandIn()
    yield lms
    lms.close()


@pytest.fixture
def lms(stand_in):
    stand_in.reset()
    return stand_in


@pytest.fixture
def one_key(monkeypatch):
    """Every gradebook gets the same key pair, because making one is slow."""
    for name in ("first", "second", "tool"):
        signing_key(name)
    monkeypatch.setattr(rsa, "generate_private_key", lambda *_: signing_key("tool"))


@pytest.fixture
def campus(school, lms, one_key):
    return Campus(school, lms).connect()


@pytest.fixture
def open_edx(tmp_path):
    with OpenEdx(tmp_path) as lms:
        yield lms
