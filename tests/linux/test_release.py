"""What users get: the packages, the library in their own projects, and the manual."""

import os
import re
import subprocess
import tarfile

import pytest
from frames import framed, read_message
from lab import CORDON, SOURCE

pytestmark = pytest.mark.checkout
PAGES = [SOURCE / "README.md", *sorted((SOURCE / "docs").glob("*.md"))]


def run(*command, **options):
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True,
                          **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def check_example(lab, program):
    lab.make("ws/.env")
    assert run(program, cwd=lab.ws, env=lab.env) == "hello\ncat: .env: Permission denied\n"


@pytest.mark.timeout(600)
def test_cordon_builds_inside_cordon_for_a_project_that_fetches_it(lab):
    """One build shows both, since it is the longest step of the tests."""
    subprocess.run(["cp", "-r", "CMakeLists.txt", "cmake", "include", "src", "examples/embed",
                    lab.ws],
                   cwd=SOURCE, check=True)
    run("sh", "-c", "git init -qb main && git add . && "
        "git -c user.name=n -c user.email=n@example.com commit -qm one", cwd=lab.ws)
    # Parsing these once saves a third of the time.
    (lab.ws / "common.h").write_text("".join(f"#include <{name}>\n" for name in (
        "algorithm chrono expected fmt/core.h functional map memory mutex optional set span "
        "stop_token string thread vector").split()))
    done = lab.sh("c++ -std=c++23 common.h && cmake -G Ninja -S embed -B build "
                  '-DCORDON_GIT_URL=file://$PWD -DCMAKE_CXX_FLAGS="-include $PWD/common.h" && '
                  "cmake --build build && "
                  "build/_deps/cordon-build/cordon --version", timeout=None)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "\ncordon 0." in done.stdout
    assert lab.works("git status")
    assert not lab.works("git add build || touch .git/hooks/pre-commit || touch @out/beside")
    check_example(lab, lab.ws / "build" / "embed")


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    run("cpack", "--config", CORDON.with_name("CPackConfig.cmake"), "-B", folder)
    return folder


def test_a_project_builds_against_the_tarball(lab, packages):
    with tarfile.open(next(packages.glob("*.tar.gz"))) as archive:
        archive.extractall(lab.out)
    prefix, = lab.out.iterdir()
    run("cmake", "-G", "Ninja", "-S", prefix / "share/doc/cordon/examples/embed",
        "-B", lab.out / "b",
        f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", lab.out / "b")
    check_example(lab, lab.out / "b" / "embed")


def test_the_deb_installs_and_runs_for_a_plain_user(lab, packages):
    lab.make("out/var/lib/dpkg/updates/ out/etc/apparmor.d/abi/4.0")
    dpkg = ["dpkg", f"--root={lab.out}", f"--log={lab.root}/log", "--force-not-root",
            "--force-script-chrootless", "--force-bad-path", "--path-include=*"]
    # Stands in for AppArmor's own answer, so that no profile is loaded into this machine.
    (lab.home / "aa-enabled").symlink_to("/bin/false")
    env = {"PATH": f"{lab.home}:/usr/sbin:/usr/bin"}
    run(*dpkg, "--install", next(packages.glob("*.deb")), env=env)
    cordon = lab.out / "usr/bin/cordon"
    assert cordon.stat().st_size < 5 << 20
    assert (lab.out / "etc/apparmor.d/cordon").is_symlink()
    plain = []
    if os.geteuid() == 0:
        run("chown", "-R", "65534:65534", lab.root)
        plain = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
    run(*plain, cordon, "run", "sh", "-c", f"touch made && ! touch {lab.home}/f",
        cwd=lab.ws, env=lab.env)

    manual = (lab.out / "usr/share/man/man1/cordon.1").read_text().replace("\\-", "-")
    options = set(re.findall(r"--[a-z-]+", run(cordon, "run", "--help"))) - {"--help"}
    assert [option for option in options if option not in manual] == []
    completion = lab.out / "usr/share/bash-completion/completions/cordon"
    cases = ("expl", "explain"), ("run --time", "--timeout"), ("run --net of", "off")
    for words, expected in cases:
        script = (f". {completion}; COMP_WORDS=({cordon} {words}); "
                  f"COMP_CWORD={len(words.split())}; "
                  '_cordon; echo "${COMPREPLY[@]}"')
        assert run("bash", "-c", script) == expected + "\n"
    run(*dpkg, "--remove", "cordon", env=env)
    assert not cordon.exists() and not (lab.out / "etc/apparmor.d/cordon").is_symlink()


def snippets():
    for page in PAGES:
        blocks = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
        for number, (language, text) in enumerate(blocks, 1):
            yield pytest.param(language, text, id=f"{page.name}-{number}")


def run_lines(lab, text):
    """In a copy of the checkout's layout, with this build as `cordon`."""
    lab.make("home/.codex/ ws/.git/config ws/.env")
    (lab.home / ".codex" / "config.toml").write_text('model = "m"\n')
    for name in "bench", "build", "examples":
        (lab.ws / name).symlink_to(SOURCE / name)
    env = {**lab.env, "PATH": f"{CORDON.parent}:/usr/bin:/bin:{os.environ['PATH']}"}
    for line in text.splitlines():
        if line.startswith("scripts/"):  # Running the tests again here would never end.
            assert line.split()[0] in (SOURCE / ".ci" / "run").read_text().split()
        else:
            run("sh", "-c", line + (" --rounds 1" if line.startswith("bench/") else ""),
                cwd=lab.ws, env=env)


def send_frames(lab, text):
    server = subprocess.Popen(lab.command("serve"),
                              **lab.options(stdin=subprocess.PIPE, text=False))
    for line in text.encode().splitlines():
        server.stdin.write(framed(line))
    server.stdin.flush()
    kinds = [read_message(server.stdout)["type"] for _ in range(3)]
    server.communicate()
    assert kinds == ["spawn_ready", "output", "exit"]


@pytest.mark.parametrize("language, text", snippets())
def test_a_snippet_of_the_manual(lab, language, text):
    if language == "sh":
        run_lines(lab, text)
    elif language == "toml":
        lab.configure(text)
        assert lab.works("true")
    elif language == "json":
        (lab.root / "p.json").write_text(text)
        assert lab.works("touch f", "--profile-json", lab.root / "p.json")
    elif language == "jsonl":
        send_frames(lab, text)
    elif language in ("cpp", "cmake"):  # The tests above build these files.
        name = "main.cpp" if language == "cpp" else "CMakeLists.txt"
        assert text in (SOURCE / "examples" / "embed" / name).read_text()
    else:
        assert language == "bat", "tests/wine runs these, and no test runs any other kind"


def test_the_manuals_links_lead_somewhere():
    for page in PAGES:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), (page, target)
