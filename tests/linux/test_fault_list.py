import re

import pytest
from lab import CORDON, SOURCE


@pytest.mark.checkout
def test_each_listed_fault_names_tests_that_exist():
    rows = [line.split("|") for line in (SOURCE / "docs/faults.md").read_text().splitlines()
            if line.startswith("| ")][1:]
    sources = "".join(path.read_text() for kind in ("*.py", "*.cpp")
                      for path in (SOURCE / "tests").rglob(kind))
    assert len(rows) == 21
    for row in rows:
        names = re.findall(r"`(\w+)`", row[2])
        assert names and all(re.search(rf"(def |,\s+){name}[()]", sources) for name in names), row


def test_cordon_inside_cordon_refuses_and_says_why(lab):
    assert lab.works(f"{CORDON} --version")
    done = lab.sh(f"{CORDON} run -- touch made")
    assert done.returncode == 125 and "cannot run inside cordon" in done.stderr
    assert not (lab.ws / "made").exists()
