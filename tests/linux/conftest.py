import tempfile
from pathlib import Path

import pytest
from lab import PRESET, Lab, with_landlock
from waiting import remove_tree

LANDLOCK = {"this kernel": None, "ABI 2": "retval=2", "no Landlock": "error=ENOSYS"}

UNSANITIZED = {
    # A sanitizer cannot start under a cap on memory.
    "test_past_a_limit_the_refusal_fits_a_cap_on_time_and_memory",
    "test_an_endless_config_is_refused",
    "test_ten_thousand_rules_and_seven_hundred_writable_roots",
    # These would meet the sanitizer's own files and threads.
    "test_descriptors_run_out_for_one_call",
    "test_descendants_leave_no_thread_for_cordon",
    "test_doctor_finds_the_backend_and_changes_nothing",
}


def pytest_collection_modifyitems(config, items):
    if PRESET != "linux":
        config.hook.pytest_deselected(
            items=[item for item in items if item.originalname in UNSANITIZED])
        items[:] = [item for item in items if item.originalname not in UNSANITIZED]


@pytest.fixture
def lab():
    # Not under /tmp, which is private inside.
    root = tempfile.mkdtemp(prefix="cordon-test-", dir="/var/tmp")
    yield Lab(Path(root))
    remove_tree(root)


@pytest.fixture(params=LANDLOCK)
def landlock(request, lab):
    """Runs a test on each of the paths that depend on Landlock's version."""
    if answer := LANDLOCK[request.param]:
        lab.prefix = with_landlock(answer)
    return request.param
