"""The Windows build as others use it: Codex's wrapper flags, `serve`, the zip, the manual."""

import base64
import json
import re
import subprocess
import zipfile

import pytest
from frames import frame, read_message
from wine_paths import BUILD, windows_path

PROBE = windows_path(BUILD / "probe.exe")
ROOT_READ = {"path": {"type": "special", "value": {"kind": "root"}}, "access": "read"}
WORKSPACE = {"path": {"type": "special", "value": {"kind": "project_roots"}}, "access": "write"}
PROFILE = {"type": "managed", "network": "restricted",
           "file_system": {"type": "restricted", "entries": [ROOT_READ, WORKSPACE]}}
DESKTOP = "CodexSandboxDesktop-" + "a" * 32


def wrapper_arguments(cordon, *command, switches=(), **changes):
    """A change to None leaves that flag out."""
    flags = {"codex_home": windows_path(cordon.home.with_name("codex")),
             "command_cwd": windows_path(cordon.workspace), "permission_profile": PROFILE,
             "env_json": {"API_KEY": "kept", "=C:": "C:\\"},
             "windows_sandbox_level": "restricted-token",
             "windows_sandbox_private_desktop_name": DESKTOP, **changes}
    arguments = ["--skip-enforcement-check", *switches]
    for name, value in flags.items():
        if value is not None:
            text = value if isinstance(value, str) else json.dumps(value)
            arguments += ["--" + name.replace("_", "-"), text]
    return [*arguments, "--", *command]


def wrap(cordon, *command, **changes):
    return cordon("--run-as-windows-sandbox", *wrapper_arguments(cordon, *command, **changes),
                  env={"NOT_GIVEN": "1"}, cwd=cordon.workspace.parent)


def last_launch(cordon):
    log, = (cordon.home / "state" / "logs").iterdir()
    return json.loads(log.read_text().splitlines()[-2])


def rule_for(cordon, path):
    return last_launch(cordon)["rules"].get(windows_path(path))


def test_the_wrapper_runs_a_command_with_just_the_given_variables(cordon):
    done = wrap(cordon, r"C:\windows\system32\cmd.exe", "/c", "cd & set & exit 7")
    assert done.returncode == 7 and done.stdout.startswith(windows_path(cordon.workspace))
    assert "API_KEY=kept" in done.stdout and "NOT_GIVEN" not in done.stdout
    assert rule_for(cordon, cordon.workspace) == "write"


def test_the_wrappers_overrides_replace_the_profiles_roots(cordon, scratch):
    other, kept = scratch / "other", scratch / "other" / "kept"
    kept.mkdir(parents=True)
    done = wrap(cordon, PROBE, "cat", write_roots_json=[windows_path(other)],
                deny_write_paths_json=[windows_path(kept)])
    assert done.returncode == 0, done.stderr
    assert [rule_for(cordon, path) for path in (cordon.workspace, other, kept)] == [
        "read", "write", "read"]


@pytest.mark.parametrize("changes, reason", [
    ({"codex_home": None}, "--codex-home is required"),
    ({"env_json": ["x"]}, "--env-json must be a JSON object"),
    ({"command_cwd": "work"}, "not an absolute path"),
    ({"workspace_root": "work"}, "not an absolute path"),
    ({"deny_write_paths_json": ["x"]}, "not an absolute path"),
    ({"windows_sandbox_level": "disabled"}, "runs nothing unconfined"),
    ({"windows_sandbox_private_desktop_name": "default"}, "private desktop's name"),
    ({"read_roots_json": []}, "cannot limit reading"),
    ({"deny_read_paths_json": ["C:\\users"]}, "cannot deny reading"),
    ({"network_proxy_restricting_sid": "S-1-5-21-1-2-3-4"}, "restricting SID"),
    ({"switches": ["--proxy-enforced"], "env_json": {"HTTP_PROXY": "http://127.0.0.1:1"}},
     "needs the elevated backend"),
    ({"read_root_json": []}, "did you mean `--read-roots-json`"),
])
def test_the_wrapper_refuses_before_anything_starts(cordon, changes, reason):
    done = wrap(cordon, PROBE, "say", "ran", "", "0", **changes)
    assert (done.returncode, done.stdout) == (1, "") and reason in done.stderr
    assert not cordon.home.exists()


def test_a_long_payload_comes_through_variables(cordon):
    variables = {f"V{n}": "x" * 1000 for n in range(40)}
    text = json.dumps(wrapper_arguments(cordon, PROBE, "say", "ran", "", "0", env_json=variables))
    parts = re.findall(".{1,16384}", text)
    env = {f"CODEX_SANDBOX_LAUNCH_{name}": str(value)
           for name, value in [*enumerate(parts), ("COUNT", len(parts)), ("BYTES", len(text))]}
    assert cordon("--run-as-windows-sandbox", "--launch-payload-env", env=env).stdout == "ran"
    env["CODEX_SANDBOX_LAUNCH_COUNT"] = "1"
    assert "bytes that it claims" in cordon(
        "--run-as-windows-sandbox", "--launch-payload-env", env=env).stderr


def test_the_wrapper_honours_the_desktops_name(cordon, windows_python):
    program = ("from ctypes import *; name = create_unicode_buffer(99); user = windll.user32;"
               "desktop = user.GetThreadDesktop(windll.kernel32.GetCurrentThreadId());"
               "user.GetUserObjectInformationW(desktop, 2, name, 198, None); print(name.value)")
    assert wrap(cordon, windows_python, "-c", program).stdout == DESKTOP + "\n"


def test_the_wrapper_on_the_elevated_backend(elevated, scratch):
    def through_proxy(port):
        return wrap(elevated, r"C:\windows\system32\cmd.exe", "/c", "set HTTP_PROXY",
                    windows_sandbox_level="elevated", switches=["--proxy-enforced"],
                    env_json={"HTTP_PROXY": f"http://127.0.0.1:{port}"},
                    network_proxy_restricting_sid="S-1-5-21-1-2-3-4",
                    read_roots_json=[r"C:\windows", windows_path(scratch)])

    assert "outside 24300-24307" in through_proxy(3128).stderr
    assert through_proxy(24301).stdout == "HTTP_PROXY=http://127.0.0.1:24301\n"
    launch = last_launch(elevated)
    assert (launch["network"], launch["everything"]) == ("proxy", "deny")
    assert [rule_for(elevated, path) for path in (scratch, elevated.workspace)] == ["read", "write"]


def test_serve(cordon):
    data = bytes(range(256)) * 1000
    server = cordon.start("serve", "--skip-enforcement-check")
    server.stdin.write(frame(1, "spawn_request", command=[PROBE, "idle"], backend="unelevated"))
    server.stdin.flush()
    assert read_message(server.stdout)["type"] == "spawn_ready"
    server.stdin.write(
        frame(2, "spawn_request", command=[PROBE, "cat"], backend="unelevated", stdin_open=True)
        + frame(2, "stdin", data_b64=base64.b64encode(data).decode()) + frame(2, "close_stdin"))
    server.stdin.flush()
    echoed, endings = b"", {}
    while len(endings) < 2:
        message = read_message(server.stdout)
        assert message["type"] != "error", message
        if (message["id"], message["type"]) == (2, "output"):
            echoed += base64.b64decode(message["payload"]["data_b64"])
        if message["type"] == "exit":
            endings[message["id"]] = message["payload"]["ending"]
            server.stdin.close()
    assert (echoed == data, endings, server.wait(60)) == (True, {1: "cancelled", 2: "exited"}, 0)


def test_the_unpacked_zip_runs_a_command(cordon, scratch):
    subprocess.run(["cpack", "--config", BUILD / "CPackConfig.cmake", "-B", scratch], check=True,
                   stdout=subprocess.DEVNULL)
    zipfile.ZipFile(next(scratch.glob("*.zip"))).extractall(scratch / "unpacked")
    cordon.executable, = scratch.glob("unpacked/*/bin/cordon.exe")
    assert cordon.executable.stat().st_size < 5 << 20
    assert cordon.run("cmd", "/c", "echo hi").stdout == "hi\n"


def test_the_manuals_windows_commands(elevated, wine):
    cordon = elevated
    pages = [BUILD.parents[1] / "README.md", *BUILD.parents[1].glob("docs/*.md")]
    lines = [line for page in pages
             for block in re.findall(r"^```bat\n(.*?)^```", page.read_text(), re.M | re.S)
             for line in block.splitlines()]
    assert lines
    (cordon.workspace / "build.cmd").write_text("@exit /b 0\r\n")
    for line in lines:
        line = line.replace("cordon run", "cordon run --skip-enforcement-check")
        (cordon.workspace / "line.cmd").write_text(
            f'@"{windows_path(cordon.executable)}"{line[6:]}')
        done = wine.run("cmd", "/c", "line.cmd", cwd=cordon.workspace, env=cordon.env)
        assert done.returncode == 0, (line, done.stdout, done.stderr)
