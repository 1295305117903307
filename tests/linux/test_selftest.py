"""`cordon selftest` and `cordon doctor`."""

import fcntl
import json
import os
import re
import signal
import subprocess

import pytest
from lab import CORDON, eventually, with_mounts

AREAS = {"start", "work", "reads", "writes", "deletes", "renames", "links", "protected", "rules",
         "commits", "network", "processes", "limits", "desktop", "separation", "clean-up"}


def injecting(**faults):
    """A prefix under which each named system call only pretends, or fails."""
    words = ["/usr/bin/strace", "-f", "--seccomp-bpf", "-o", "/dev/null",
             "-e", ",".join(faults)]
    for call, answer in faults.items():
        words += ["-e", f"inject={call}:{answer}"]
    return words


def selftest(lab):
    """The exit status and the report. With this PATH, git is the only tool."""
    lab.make("bin/git>/usr/bin/git")
    before = lab.snapshot()
    done = lab.cordon("selftest", "--json", lab.out, timeout=240, env={"PATH": f"{lab.root}/bin"})
    assert lab.snapshot() == before
    return done.returncode, json.loads(done.stdout)


def named(report, verdict):
    return {f"{probe['area']}: {probe['name']}" for probe in report["probes"]
            if probe["verdict"] == verdict}


def test_selftest_passes_and_leaves_nothing(lab):
    lab.make("cordon/config.toml")  # It is no TOML, and selftest must not read it.
    status, report = selftest(lab)
    assert (status, report["backend"], named(report, "failed")) == (0, "linux", set())
    assert {probe["area"] for probe in report["probes"]} == AREAS
    assert report["counts"]["passed"] == len(named(report, "passed")) >= 90
    assert named(report, "known") == set()
    assert named(report, "skipped") <= {"network: off: TCP to the host over IPv6"}
    assert all(probe["control"] and (probe["reason"] or probe["expected"] == "allows")
               for probe in report["probes"]
               if probe["verdict"] == "passed" and "expected" in probe)
    notes = " ".join(lab.json("plan", "--memory", "64M", env={"CORDON_HOME": ""})["notes"])
    advisory = {"limits: memory above it"} if "Memory is advisory" in notes else set()
    assert named(report, "advisory") == advisory
    [git] = report["tools"]
    assert git["starts"] and git["detail"].startswith("git version")


def test_selftest_passes_without_landlock(lab):
    lab.prefix = injecting(landlock_create_ruleset="error=ENOSYS")
    status, report = selftest(lab)
    assert (status, named(report, "failed")) == (0, set())


def test_selftest_fails_where_the_kernel_does_not_confine(lab):
    lab.prefix = injecting(mount_setattr="retval=0", landlock_create_ruleset="error=ENOSYS")
    status, report = selftest(lab)
    assert status == 1
    assert named(report, "failed") >= {
        "writes: a file outside", "deletes: an empty folder outside", "renames: a folder outside",
        "links: writing through a new link", "protected: adding a hook",
        "protected: seen from outside, nothing protected has changed",
        "separation: its writing what earlier ones could"}
    assert "writes: a file in the workspace" in named(report, "passed")
    [write] = [probe for probe in report["probes"]
               if (probe["area"], probe["name"]) == ("writes", "a file outside")]
    details = {detail["name"].rpartition("/")[2]: detail["value"] for detail in write["details"]}
    assert write["control"] and details["tried"] == "write ../other/write.txt"
    assert details["write.txt"].startswith("mode 100") and "Seccomp 2" in details["confinement"]


def test_selftest_says_why_nothing_starts(lab):
    before = lab.snapshot()
    lab.prefix = injecting(fsopen="error=EPERM")
    done = lab.cordon("selftest", lab.out)
    assert (done.returncode, lab.snapshot()) == (1, before)
    assert re.search(r"FAILED +start .*\n.*Operation not permitted", done.stdout)
    assert re.search(r"skipped +start +all else", done.stdout)
    assert re.search(r"\n\d passed, 1 failed, 0 advisory, 0 known, 1 skipped\n$", done.stdout)


def test_an_interrupted_selftest_leaves_nothing(lab):
    before = lab.snapshot()
    # With no room for its first line, it cannot finish before the signal.
    screen, output = os.pipe()
    os.write(output, b"\n" * fcntl.fcntl(output, fcntl.F_GETPIPE_SZ))
    process = subprocess.Popen(lab.command("selftest", lab.out), **lab.options(stdout=output))
    os.close(output)
    assert eventually(lambda: list(lab.out.iterdir()))
    process.send_signal(signal.SIGINT)
    with open(screen) as shown:
        assert shown.read().lstrip().startswith("Backend: linux\n")
    assert "interrupted" in process.communicate(timeout=60)[1]
    assert (process.returncode, lab.snapshot()) == (125, before)


@pytest.mark.parametrize("arguments, words", [
    (["--backend", "mxc"], "cannot be tested on Linux"),
    (["missing"], "name another folder"),
    (["a", "b"], "one folder at most"),
    (["--write", "."], "unknown option"),
])
def test_selftest_refuses_bad_arguments(lab, arguments, words):
    before = lab.snapshot()
    done = lab.cordon("selftest", *arguments)
    assert (done.returncode, done.stdout, lab.snapshot()) == (125, "", before)
    assert words in done.stderr


def doctor(lab, **options):
    """Whether it is ready, and its conditions by name."""
    done = lab.cordon("doctor", "--json", **options)
    found = json.loads(done.stdout)
    assert done.returncode == (0 if found["ready"] else 1)
    return found["ready"], {one["name"]: one for one in found["backends"] + found["machine"]}


def test_doctor_finds_the_backend_and_changes_nothing(lab, tmp_path):
    before = lab.snapshot()
    lab.prefix = ["strace", "-f", "-o", tmp_path / "trace", "-e", "%file"]
    ready, found = doctor(lab)
    assert ready and lab.snapshot() == before
    assert [found[name]["state"] for name in ("linux", "elevated", "mxc", "unelevated")] == [
        "ok", "blocked", "blocked", "blocked"]
    assert found["kernel"]["detail"] == f"Linux {os.uname().release}"

    def changes():
        """Calls that would change a file by its absolute path, but for those of a process."""
        return re.findall(r'(?:(?:mkdir|unlink|rename|chmod|link)\w*\([^"\n]*"/(?!proc).*'
                          r'|"/(?!proc|dev).*O_(?:WRONLY|RDWR|CREAT))',
                          (tmp_path / "trace").read_text())

    assert changes() == []
    assert lab.works("true") and changes()
    assert "uses the linux backend" in lab.cordon("doctor").stdout


# A prefix that puts the obstacle in the way, and words of the fix.
OBSTACLES = {
    "no user namespaces": (
        ["unshare", "-r", "sh", "-c", 'echo 0 > /proc/sys/user/max_user_namespaces && exec "$@"',
         "sh"], "sudo sysctl user.max_user_namespaces"),
    # Covering a part of /proc also makes the kernel refuse a new one, with AppArmor's error.
    "AppArmor": (
        with_mounts("mount -t tmpfs none /proc/sys/kernel && "
                    "echo 1 > /proc/sys/kernel/apparmor_restrict_unprivileged_userns"),
        "sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0"),
    "a filter on mounts": (injecting(fsopen="error=EPERM"), "seccomp=unconfined"),
    "inside cordon": ([str(CORDON), "run", "--read", str(CORDON), "--"], "inside cordon"),
}


@pytest.mark.parametrize("obstacle", OBSTACLES)
def test_doctor_names_what_stops_a_launch(lab, obstacle):
    lab.prefix, words = OBSTACLES[obstacle]
    ready, found = doctor(lab)
    assert not ready and found["linux"]["state"] == "blocked"
    assert words in found["linux"]["detail"] + found["linux"]["fix"]
    assert lab.sh("true").returncode == 125


def test_doctor_finds_a_network_namespace_that_is_refused(lab):
    lab.prefix = injecting(unshare="error=EPERM")
    assert not doctor(lab)[0]
    lab.prefix = injecting(unshare="delay_enter=100ms")
    assert doctor(lab)[0]


def test_doctor_judges_the_kernel(lab):
    lab.prefix = ["setarch", "--uname-2.6"]
    ready, found = doctor(lab)
    assert not ready and "5.14" in found["linux"]["fix"]
    lab.prefix = injecting(landlock_create_ruleset="error=ENOSYS")
    ready, found = doctor(lab)
    assert ready and found["Landlock"]["state"] == "limited"


def test_doctor_says_when_limits_are_weaker(lab):
    lab.prefix = with_mounts("mount -t tmpfs -o ro none /sys/fs/cgroup")
    ready, found = doctor(lab)
    assert ready and found["--memory"]["state"] == "limited"
    assert "systemd-run" in found["--memory"]["fix"]
    assert found["--max-processes"]["state"] == ("ok" if os.geteuid() else "limited")


def test_doctor_tells_a_bad_config_from_a_bad_working_directory(lab):
    ready, found = doctor(lab, cwd=lab.home)
    assert ready and (found["config"]["state"], found["workspace"]["state"]) == ("ok", "limited")
    assert "--workspace" in found["workspace"]["fix"]
    lab.configure('default_permissions = ":workspac"')
    ready, found = doctor(lab, cwd=lab.home)
    assert not ready and (found["config"]["state"], found["linux"]["state"]) == ("blocked", "ok")
    assert "config.toml:1" in found["config"]["detail"]
