import pytest
from rig import Rig
from ros_support import PATIENT


@pytest.fixture
def rig():
    """No node yet."""
    with Rig(defaults=PATIENT) as made:
        yield made
        assert "Traceback" not in made.log, made.log


@pytest.fixture(scope="module")
def shared_rig():
    with Rig(defaults=PATIENT) as made:
        yield made.launch({"debug.rate": 1000, "debug.max_side": 320}).connect()


@pytest.fixture
def node(shared_rig):
    """A running node with no target. Tests that share it leave its parameters alone."""
    from std_srvs.srv import Trigger

    assert shared_rig.call("~/reset", Trigger).success
    yield shared_rig
    assert shared_rig.process.poll() is None and "Traceback" not in shared_rig.log, shared_rig.log
