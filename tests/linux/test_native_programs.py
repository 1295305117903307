import subprocess

import googletest
import pytest
from lab import CORDON, PRESET


@pytest.mark.parametrize("program", googletest.programs(PRESET), ids=lambda path: path.name)
def test_program(program, tmp_path, capsys):
    report = tmp_path / "report.json"
    done = subprocess.run([program, f"--gtest_output=json:{report}"], stdin=subprocess.DEVNULL,
                          capture_output=True, text=True, errors="replace")
    summary = googletest.check_report(done, report, "native")
    with capsys.disabled():
        print(f"\n{program.name}:", "\n".join(summary))


@pytest.mark.parametrize("source", sorted(googletest.TESTS.glob("fuzz/*_fuzz.cpp")),
                         ids=lambda path: path.stem)
def test_fuzz_target(source):
    dictionary = source.with_name(source.stem.removesuffix("_fuzz") + ".dict")
    done = subprocess.run([CORDON.with_name(source.stem), f"-dict={dictionary}", "-runs=200000"],
                          capture_output=True)
    assert done.returncode == 0 and b"Done 200000 runs" in done.stderr, done.stderr[-2000:]
