"""Wine refuses nothing, so here a command only prints what it would on Windows."""

import pytest
from test_console import screen  # noqa: F401


@pytest.mark.parametrize("status", [0, 1])
def test_a_failed_run_on_a_console_ends_with_a_hint(screen, status):  # noqa: F811
    screen.start("cmd", "/c", f"echo schannel: SEC_E_NO_CREDENTIALS& exit {status}")
    assert screen.expect("ended with").count("cordon: hint: Windows' own TLS") == status
