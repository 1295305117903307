import googletest
import pytest


@pytest.mark.parametrize("program", googletest.programs("windows", ".exe"),
                         ids=lambda path: path.name)
def test_program(program, wine, scratch, capsys):
    done = wine.run(program, "--gtest_output=json:report.json", cwd=scratch)
    summary = googletest.check_report(done, scratch / "report.json", "wine")
    with capsys.disabled():
        print(f"\n{program.name} under Wine:", "\n".join(summary))
