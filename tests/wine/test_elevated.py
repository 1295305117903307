"""The elevated backend through the real runner. tests/runner has the stand-ins."""

import http.server
import json
import subprocess
import threading

import googletest
from wine_paths import BUILD, windows_path

PROBE = windows_path(BUILD / "probe.exe")


def logons(wine):
    return wine.run(BUILD / "runner_tests.exe", "logons").stdout.split()


def test_process_suite(elevated, wine, scratch, capsys):
    done = wine.run(BUILD / "process_tests.exe", "--gtest_output=json:report.json", cwd=scratch,
                    env={"CORDON_TEST_BACKEND": "elevated"})
    summary = googletest.check_report(done, scratch / "report.json", "wine")
    assert logons(wine) == ["offline"]
    with capsys.disabled():
        print("\nprocess_tests.exe through the runner:", "\n".join(summary))


def test_a_run_is_refused_under_wine_unless_the_check_is_skipped(elevated, wine):
    refused = elevated("run", "--backend", "elevated", "--", PROBE, "say", "out", "", "3")
    assert (refused.returncode, refused.stdout, logons(wine)) == (125, "", [])
    assert not elevated.home.exists()
    done = elevated.run(PROBE, "say", "out", "", "3")
    assert (done.returncode, done.stdout, logons(wine)) == (3, "out", ["offline"])


def test_homes_lease_from_one_journal_that_is_hidden(elevated, wine, scratch):
    homes = [scratch / "home", scratch / "other"]
    for home in homes:
        done = elevated.run(PROBE, "say", "", "", "0", env={"CORDON_HOME": windows_path(home)})
        assert done.returncode == 0, done.stderr
        assert not (home / "state/secrets/journal.json").exists()
        [state] = wine.prefix.glob("drive_c/users/*/AppData/Local/cordon/state")
        entries = json.loads((state / "secrets/journal.json").read_text())["entries"]
        hidden = {entry["path"].lower() for entry in entries if entry["purpose"] == "hide"}
        assert windows_path(home / "state").lower() in hidden
        assert any(path.endswith(r"\appdata\local\cordon\state") for path in hidden)
    temps = [temp for home in homes for temp in (home / "state").glob("t*mp*/*")]
    assert len(temps) == 2
    assert elevated("clean").returncode == 0
    assert not any(temp.exists() for temp in temps)


def test_git_trusts_the_workspace_that_another_account_owns(elevated):
    shown = elevated.run("cmd", "/c", "set GIT_CONFIG", flags=["--env", "GIT_CONFIG_KEY_0=a.b"],
                         env={"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_VALUE_0": "kept"})
    # Git for Linux stands in, so the drive letter goes.
    variables = dict(line.replace("Z:/", "/").split("=", 1) for line in shown.stdout.splitlines())
    subprocess.run(["git", "init", "-q", elevated.workspace], check=True)

    def git(*arguments, **given):
        return subprocess.run(
            ["git", "-C", elevated.workspace, *arguments], capture_output=True, text=True,
            env={"GIT_TEST_ASSUME_DIFFERENT_OWNER": "1", "GIT_CONFIG_NOSYSTEM": "1", **given})

    assert "dubious ownership" in git("status").stderr
    assert git("status", **variables).returncode == 0
    assert git("config", "a.b", **variables).stdout == "kept\n"


class Page(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()

    def log_message(self, *arguments):
        pass


# Prints its proxy, then for each line `FAMILY PROXY URL` how that proxy answers.
CLIENT = """
import http.client, os, socket, sys
print(os.environ["HTTP_PROXY"].removeprefix("http://"), flush=True)
for line in sys.stdin:
    family, proxy, url = line.split()
    try:
        connection = http.client.HTTPConnection(proxy, timeout=60)
        if family == "both":  # As Java and .NET connect.
            connection.sock = socket.socket(socket.AF_INET6)
            connection.sock.setsockopt(socket.IPPROTO_IPV6, socket.IPV6_V6ONLY, 0)
            connection.sock.connect(("::ffff:" + connection.host, connection.port))
        connection.request("GET", url)
        print(connection.getresponse().status, flush=True)
    except ConnectionError:
        print("closed", flush=True)
"""


def test_a_proxy_serves_its_own_launch_alone(elevated, wine, windows_python):
    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Page)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    host = f"127.0.0.1:{server.server_port}"

    def start(*command, **env):
        client = subprocess.Popen(
            ["wine", *command, windows_python, "-c", CLIENT], cwd=elevated.workspace, text=True,
            env={**wine.env, **elevated.env, **env}, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL)
        return client, client.stdout.readline().strip()

    def launch(allowed):
        return start(elevated.executable, "run", "--backend", "elevated", "--allow-domain", allowed,
                     "--skip-enforcement-check", "--")

    def ask(client, family, proxy):
        print(family, proxy, f"http://{host}/", file=client.stdin, flush=True)
        return client.stdout.readline().strip()

    (listed, open_proxy), (unlisted, other_proxy) = launch(host), launch("example.invalid")
    outsider, _ = start(HTTP_PROXY="none")
    try:
        assert {open_proxy, other_proxy} <= {f"127.0.0.1:{port}" for port in range(24300, 24308)}
        for family in "ipv4", "both":
            assert ask(listed, family, open_proxy) == "200"
            assert ask(unlisted, family, other_proxy) == "403"
            assert ask(unlisted, family, open_proxy) == "closed"
            assert ask(outsider, family, open_proxy) == "closed"
        assert logons(wine) == ["offline"]
    finally:
        for client in listed, unlisted, outsider:
            client.communicate(timeout=60)
        server.shutdown()
