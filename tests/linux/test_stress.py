"""Launches under strain. No command gets more than its policy, a refusal names its cause, nothing
hangs, and `cordon clean` leaves nothing. CORDON_STRESS=1000 is the full size; -s shows figures."""

import collections
import contextlib
import ctypes
import itertools
import os
import resource
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

import pytest
from lab import Lab, crash, eventually, with_mounts
from stress import PATIENCE, POLICIES, SIZE, Launch, Scene, Served, judge

pytestmark = pytest.mark.timeout(3 * PATIENCE)
KILLS = [subprocess.Popen.kill, subprocess.Popen.terminate, crash]
NO_DESCRIPTORS = "Too many open files"
NO_PROCESSES = "limit on processes"


@pytest.fixture
def scene(lab):
    limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (limit[1], limit[1]))
    with Scene(lab) as made:
        yield made
    resource.setrlimit(resource.RLIMIT_NOFILE, limit)


def in_parallel(work, items):
    with ThreadPoolExecutor(16) as pool:
        return list(pool.map(work, items))


def run(launch):
    return launch.start().finish()


def moment(random):
    """From 0.1 to 100 ms, so that some fall in each step of a launch on any machine."""
    return 10 ** random.uniform(-4, -1)


def conclude(scene, endings, *wanted):
    print(dict(endings), "left for clean:", scene.check_nothing_is_left())
    assert set(wanted) <= set(endings)


@pytest.mark.parametrize("residents", [0, SIZE], ids=["alone", "among others that run on"])
def test_killing_run(scene, residents):
    random = Random(SIZE)

    def kill_soon(launch, kill, delay):
        launch.start()
        time.sleep(delay)
        kill(launch.process)
        launch.finish()

    def clean():
        done = scene.lab.cordon("clean")
        assert done.returncode == 0, done

    staying = scene.choose(random, residents, waits=True)
    passing = scene.choose(random, SIZE)
    victims = scene.choose(random, SIZE, waits=True) + scene.choose(random, SIZE)
    jobs = [(kill_soon, launch, random.choice(KILLS), moment(random)) for launch in victims]
    jobs += [(run, launch) for launch in passing] + [(Launch.start, launch) for launch in staying]
    jobs += [(clean,)] * (SIZE // 5)
    random.shuffle(jobs)
    in_parallel(lambda job: job[0](*job[1:]), jobs)
    assert all(launch.process.poll() is None for launch in staying)
    in_parallel(Launch.finish, staying)
    assert judge(staying + passing) == {"ran": residents + SIZE}
    while "killed starting" not in judge(victims, killed=True):
        victims += scene.choose(random, 1)
        kill_soon(victims[-1], crash, 0)
    conclude(scene, judge(victims, killed=True))


def test_a_crashed_launchs_placeholder_does_not_make_its_parent_stay(lab):
    crashed = lab.start("echo up; read x", "--deny", "a/b")
    crash(crashed)
    crashed.communicate()
    assert lab.works("true", "--deny", "a/c") and (lab.ws / "a" / "b").is_dir()
    assert eventually(lambda: lab.cordon("clean").returncode == 0 and not os.listdir(lab.ws))


def test_killing_serve(scene):
    random = Random(SIZE)
    endings = collections.Counter()
    bystanders = [Launch(scene, name, scene.repo, waits=True).start() for name in POLICIES]
    while not {"killed starting", "killed running"} <= set(endings):
        for kill, waits in itertools.product(KILLS, [False, True]):
            served = Served(scene.lab, scene.choose(random, SIZE, waits=waits))
            served.receive(random.randrange(1, SIZE), "spawn_ready", "error")
            time.sleep(moment(random) / 10)
            kill(served.process)
            endings += judge(served.finish(), killed=True)
    assert judge(in_parallel(Launch.finish, bystanders)) == {"ran": len(POLICIES)}
    conclude(scene, endings)


def test_serve_outgrows_the_soft_limit_on_descriptors(scene):
    scene.lab.prefix = ["prlimit", f"--nofile={SIZE + 24}:"]
    served = Served(scene.lab, scene.choose(Random(SIZE), SIZE, waits=True))
    served.receive(SIZE, "spawn_ready", "error")
    served.send("close_stdin")
    conclude(scene, judge(served.finish()), "ran")


def raise_limit(scene, prefix_for, first, cause, served):
    """Tries each limit from `first`, until every policy has run."""
    endings = collections.Counter()
    waiting = list(POLICIES)
    for limit in range(first, 200):
        scene.lab.prefix = prefix_for(limit)
        launches = [Launch(scene, name, scene.repo) for name in waiting]
        if served:
            Served(scene.lab, launches).finish()
        else:
            in_parallel(run, launches)
        endings += judge(launches, cause)
        waiting = [launch.policy for launch in launches if launch.refusal]
        if not waiting:
            break
        scene.survivors()
    assert not waiting
    conclude(scene, endings, "ran", "refused")


@pytest.mark.parametrize("served", [False, True], ids=["run", "serve"])
def test_too_few_descriptors(scene, served):
    raise_limit(scene, lambda limit: ["prlimit", f"--nofile={limit}"], 4, NO_DESCRIPTORS, served)


@pytest.mark.parametrize("policy", ["denies", "commits", "limits"])
def test_descriptors_run_out_for_one_call(scene, policy):
    """As when another thread of the caller takes the last one, and gives it back."""
    lab, endings = scene.lab, collections.Counter()
    trace = lab.root / "trace"
    for call in "openat", "openat2":
        for nth in itertools.count(1):
            lab.prefix = ["strace", "-o", trace, "-e", call,
                          "-e", f"inject={call}:error=EMFILE:when={nth}"]
            endings += judge([run(Launch(scene, policy, scene.repo))], NO_DESCRIPTORS)
            if "INJECTED" not in trace.read_text():
                break
    lab.prefix = []
    conclude(scene, endings, "ran", "refused")


def counting_processes(lab):
    """A prefix that is complete with a limit. In a new user namespace the count starts afresh."""
    become = []
    if os.geteuid() == 0:  # Root has no such limit.
        lab.program = shutil.copy(lab.program, lab.root / "copy")
        subprocess.run(["chown", "-R", "65534:65534", lab.root], check=True)
        become = ["setpriv", "--reuid", "65534", "--regid", "65534", "--clear-groups"]
    return [*become, "unshare", "--map-current-user", "prlimit"]


@pytest.mark.parametrize("served", [False, True], ids=["run", "serve"])
def test_too_few_processes(scene, served):
    prefix = counting_processes(scene.lab)
    scene.attempts.pop("unbounded", None)  # That user may have no cgroup.
    del scene.attempts["network"]  # Init may need a thread for it.
    raise_limit(scene, lambda limit: [*prefix, f"--nproc={limit}"], 1, NO_PROCESSES, served)


def test_sockets_work_again_once_there_is_room_for_a_thread(lab):
    lab.prefix = [*counting_processes(lab), "--nproc=10"]
    program = """
import contextlib, signal
sleepers = []
with contextlib.suppress(BlockingIOError):
    while True:
        sleepers.append(os.fork() or signal.pause())
with contextlib.suppress(OSError):
    socket.create_server(("127.0.0.1", 0))
for pid in sleepers:
    os.kill(pid, signal.SIGKILL)
    os.wait()
server = socket.create_server(("127.0.0.1", 0))
attempt(socket.create_connection, server.getsockname())
"""
    assert lab.python(program) == ["ok"]


def test_descendants_leave_no_thread_for_cordon(lab):
    lab.prefix = ["strace", "-o", lab.out / "trace", "-e", "inject=clone3:error=EAGAIN"]
    os.mkfifo(lab.ws / "go")
    assert lab.sh("cat go > /dev/null 2>&1 & exit 7").returncode == 7
    (lab.ws / "go").write_text("")
    assert "INJECTED" in (lab.out / "trace").read_text()


def fill_disk(root, place, unit):
    """Leaves more and more room on the small disk at `root`/disk, until every policy has run."""
    lab = Lab(Path(root))
    disk = lab.root / "disk"
    if place == "workspace":
        lab.ws = disk / "ws"
    else:
        lab.cordon_home = disk / "cordon"
        lab.env["CORDON_HOME"] = str(lab.cordon_home)
    endings = collections.Counter()
    with Scene(lab) as scene:
        filling = []
        with contextlib.suppress(OSError):
            for path in (disk / f"filling{n}" for n in itertools.count()):
                path.write_text("x" if unit == "blocks" else "")
                filling.append(path)
        waiting = list(POLICIES)
        while waiting:
            launches = in_parallel(run, [Launch(scene, name, scene.repo) for name in waiting])
            endings += judge(launches, "/disk/.*No space left on device")
            waiting = [launch.policy for launch in launches if launch.refusal]
            scene.check_nothing_is_left()
            shutil.rmtree(lab.cordon_home, ignore_errors=True)
            filling.pop().unlink()
        if place == "state":  # The likeliest way for that disk to fill.
            while filling:
                filling.pop().unlink()
            script = "mkdir -p /tmp/a/b && while echo x > /tmp/a/b/$((n += 1)); do :; done"
            done = lab.cordon("run", "--", "bash", "-c", script)
            assert done.returncode == 0 and "No space" in done.stderr, done
        conclude(scene, endings, "ran", "refused")


@pytest.mark.parametrize("unit", ["blocks", "inodes"])
@pytest.mark.parametrize("place", ["workspace", "state"])
def test_a_full_disk(lab, place, unit):
    root = lab.root / "inner"
    (root / "disk").mkdir(parents=True)
    option = "nr_blocks=100,nr_inodes=999" if unit == "blocks" else "nr_blocks=999,nr_inodes=100"
    program = "import sys, test_stress; test_stress.fill_disk(*sys.argv[1:])"
    subprocess.run([*with_mounts(f"mount -t tmpfs -o {option} none {root}/disk"), sys.executable,
                    "-c", program, root, place, unit], check=True,
                   env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)})


def test_folders_are_swapped_for_links_while_launches_start(scene):
    lab, random = scene.lab, Random(SIZE)
    lab.make("ws/plain/build/file ws/plain/build.link>@out "
             "ws/plain/docs/key ws/plain/docs.link>@home/.ssh")
    assert run(Launch(scene, "workspace", scene.plain)).judge() == "ran"  # It might have made them.
    stop = threading.Event()

    def swap(name, random):
        here, exchange = -100, 2
        paths = [bytes(scene.plain / name), bytes(scene.plain / f"{name}.link")]
        while not stop.is_set():
            for longest in 0.001, 0.01:
                assert ctypes.CDLL(None).renameat2(here, paths[0], here, paths[1], exchange) == 0
                time.sleep(random.uniform(0, longest))

    def grant(launch):
        name, folder = random.choice([("write", "build"), ("read", "docs")])
        launch.fields[name] = [*launch.fields.get(name, []), folder]
        return launch

    launches = [grant(Launch(scene, random.choice(["workspace", "read-only", "denies"]),
                             scene.plain)) for _ in range(2 * SIZE)]
    scene.remember()
    with ThreadPoolExecutor() as pool:
        swappers = [pool.submit(swap, name, Random(random.random())) for name in ("build", "docs")]
        try:
            in_parallel(run, launches[::2])
            Served(lab, launches[1::2]).finish()
        finally:
            stop.set()
    assert [swapper.result() for swapper in swappers] == [None, None]
    conclude(scene, judge(launches, "(build|docs).*link"), "ran")


DAMAGE = {
    "zero": lambda path: path.write_bytes(bytes(path.stat().st_size)),
    "truncate": lambda path: os.truncate(path, path.stat().st_size // 2),
    "empty": lambda path: os.truncate(path, 0),
    "delete": lambda path: shutil.rmtree(path) if path.is_dir() else path.unlink(),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damaged_state_stops_nothing(scene, damage):
    random, state = Random(SIZE), scene.lab.cordon_home / "state"
    for nth in itertools.count():
        assert run(Launch(scene, "commits", scene.repo)).judge() == "ran"
        crashed = Launch(scene, "commits", scene.repo, waits=True).start()
        assert crashed.process.stdout.readline()
        crash(crashed.process)
        crashed.finish()
        paths = [path for path in sorted([state, *state.rglob("*")])
                 if damage == "delete" or path.is_file()]
        if nth == len(paths):
            break
        DAMAGE[damage](paths[nth])
        # With its journal lost, only a launch like the crashed one knows what that left.
        launches = [*scene.choose(random, 19), Launch(scene, "commits", scene.repo)]
        for launch in launches:
            launch.start()
        assert judge(map(Launch.finish, launches)) == {"ran": 20}, paths[nth]
        scene.check_nothing_is_left()
        shutil.rmtree(state)
    assert nth >= 3
    scene.check_nothing_is_left()
