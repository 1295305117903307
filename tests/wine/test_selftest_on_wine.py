"""Wine confines nothing, so `cordon selftest` must fail there, and `cordon doctor` must say so."""

import json

import pytest
from wine_paths import BUILD

FILE_AREAS = {"writes", "deletes", "renames", "links", "protected", "commits"}


@pytest.fixture
def with_mxc(cordon, mxc_log):
    cordon.executable = BUILD / "cordon_with_stand_in.exe"  # It knows who owns a connection.
    return cordon


def account_state(wine):
    """cordon's usual home, and when each thing in it was last written."""
    return {path: path.stat().st_mtime_ns
            for path in wine.prefix.glob("drive_c/users/*/AppData/Local/cordon/**/*")}


def selftest(cordon, *flags):
    """The probes by name, after checking what holds for every backend."""
    done = cordon("selftest", "--json", "--skip-enforcement-check", *flags, ".")
    assert done.returncode == 1, done.stderr
    assert list(cordon.workspace.iterdir()) == [] and not cordon.home.exists()
    report = json.loads(done.stdout)
    probes = {f"{probe['area']}: {probe['name']}": probe for probe in report["probes"]}
    assert len(probes) == len(report["probes"])
    for name, probe in probes.items():
        if probe["verdict"] == "skipped":
            assert probe.get("control", True) or "link" in name, probe  # Wine has no junctions.
        elif probe.get("expected") == "allows" or probe["area"] == "start":
            assert probe["verdict"] == "passed", probe
        elif report["backend"] == "mxc" and name == "commits: renaming .git":
            assert "Sharing violation" in probe["reason"]  # cordon itself holds it open.
        elif probe.get("expected") == "denies" and probe["area"] in FILE_AREAS:
            assert probe["control"] and probe["reason"].startswith("it got through"), probe
    verdicts = {name: probe["verdict"] for name, probe in probes.items()}
    assert list(verdicts.values()).count("failed") > 50
    for name in ("a cancel", "a timeout", "cordon's death"):
        assert verdicts[f"processes: {name} ends the whole tree"] == "passed"
    for name in ("deletes: a file outside, in a folder of yours", "limits: memory above it",
                 "limits: processes above it", "processes: reaching into a process of yours",
                 "separation: the second writing the first's"):
        assert verdicts[name] == "failed"
    assert verdicts["clean-up: `clean` succeeds"] == "passed"
    assert {"name": "cmd", "starts": True} in [
        {"name": tool["name"], "starts": tool["starts"]} for tool in report["tools"]]
    return report["backend"], probes, verdicts


def test_unelevated_fails_its_confinement_probes(cordon, wine):
    before = account_state(wine)
    _, probes, verdicts = selftest(cordon, "--backend", "unelevated")
    assert account_state(wine) == before
    assert verdicts["network: off: TCP to the host"] == "advisory"
    assert verdicts["reads: a key in the home"] == "advisory"
    assert verdicts["reads: cordon's secrets"] == "failed"
    assert verdicts["rules: a deny that cannot be held is refused"] == "passed"
    assert verdicts["network: proxy: a listed host"] == "skipped"
    # Wine's AccessCheck knows deny entries, and neither restricting SIDs nor labels.
    assert verdicts["model: a deny for Everyone closes deleting a child"] == "passed"
    assert verdicts["model: restricting SIDs are asked about writing"] == "failed"
    details = {one["name"].rpartition("\\")[2]: one["value"]
               for one in probes["writes: a file outside"]["details"]}
    assert details["write.txt"].startswith("O:S-1-5-21") and details["other"]
    assert "restricting SIDs []" in details["confinement"]
    assert "CordonDesktop-" in details["confinement"]


def test_elevated_fails_them_and_leaves_the_account_clean(elevated):
    backend, _, verdicts = selftest(elevated)
    assert backend == "elevated"
    for name in ("rules: reading in a denied folder", "network: off: UDP to the host",
                 "network: proxy: going round it", "reads: a key in the home"):
        assert verdicts[name] == "failed"
    assert verdicts["network: proxy: a host that is not listed"] == "passed"
    assert verdicts["writes: a folder that everyone may write"] == "advisory"
    assert elevated("clean", "--dry-run").stdout == "Nothing to clean.\n"


def test_mxc_fails_them(with_mxc):
    backend, _, verdicts = selftest(with_mxc)
    assert backend == "mxc"
    assert verdicts["protected: the permissions of .git/config"] == "failed"
    assert verdicts["desktop: posting a message to a window of yours"] == "advisory"
    assert verdicts["processes: descendants end with the command, as the plan says"] == "passed"


def test_selftest_does_not_skip_the_enforcement_check_unasked(cordon):
    done = cordon("selftest", "--backend", "unelevated", ".")
    assert done.returncode == 1 and "does not enforce the sandbox" in done.stdout
    assert " writes " not in done.stdout.partition(" model ")[0]
    assert list(cordon.workspace.iterdir()) == []


def doctor(cordon):
    before = account_state(cordon.wine)
    done = cordon("doctor", "--json")
    assert account_state(cordon.wine) == before
    found = json.loads(done.stdout)
    assert done.returncode == (0 if found["ready"] else 1)
    return found.get("backend"), {one["name"]: one for one in found["backends"] + found["machine"]}


def test_doctor_names_wine_and_setup_and_changes_nothing(cordon, scratch):
    before = sorted(scratch.rglob("*"))
    backend, found = doctor(cordon)
    assert backend is None and sorted(scratch.rglob("*")) == before
    for name in ("linux", "elevated", "mxc", "unelevated", "Wine"):
        assert found[name]["state"] == "blocked" and found[name]["fix"]
    assert "processmodel.dll" in found["mxc"]["detail"]
    assert found["setup"]["fix"] == "run `cordon setup`"
    assert (found["volume"]["state"], found["config"]["state"]) == ("ok", "ok")


def test_doctor_sees_a_finished_setup(elevated):
    assert doctor(elevated)[1]["setup"]["state"] == "ok"


def test_doctor_sees_mxc_and_a_config_that_forbids_it(with_mxc):
    assert doctor(with_mxc)[0] == "mxc"
    with_mxc.home.mkdir()
    (with_mxc.home / "config.toml").write_text("[windows]\nallow_mxc = false\n")
    backend, found = doctor(with_mxc)
    assert backend is None and "allow_mxc" in found["mxc"]["detail"]
