"""cordon.exe starting commands. Wine carries out all of this, and confines nothing."""

import json
import re
import subprocess

import pytest

from wine_paths import windows_path

ECHO_ARGUMENTS = "import json, sys; print(json.dumps(sys.argv[1:]))"
AWKWARD = [
    "", " ", "two words", 'a"b', '"', "\\", "end\\", "sp ace\\", 'back\\"quote', "\\\\server\\x",
    "tab\there", "line\nbreak", "%PATH%", "!x!", "^&|<>()", "*", "*.py", "--", "-C", "é中😀"]


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def test_wine_is_refused_with_the_reason_and_nothing_changes(cordon):
    done = cordon("run", "--backend", "unelevated", "--", "cmd", "/c", "echo hi> made")
    assert (done.returncode, done.stdout) == (125, "")
    assert done.stderr.startswith("cordon: ")
    assert "no restricting SIDs" in done.stderr
    assert names_in(cordon.workspace) == []
    assert not cordon.home.exists()


def test_skipping_the_check_is_announced_and_runs_the_command(cordon):
    done = cordon.run("cmd", "/c", "echo", "hi")
    assert (done.returncode, done.stdout) == (0, "hi\n")
    assert "--skip-enforcement-check" in done.stderr
    assert names_in(cordon.workspace) == []


def test_streams_status_and_variables_pass_through(cordon):
    done = cordon.run(
        "cmd", "/c", 'find "b"& echo %GREETING%>&2& exit 42',
        flags=["--env", "GREETING=hello"], input=b"a\r\nb\r\n")
    assert (done.returncode, done.stdout) == (42, "b\n")
    assert done.stderr.endswith("hello\n")


def test_python_gets_awkward_arguments_unchanged(cordon, windows_python):
    (cordon.workspace / "my script.py").write_text(ECHO_ARGUMENTS)
    done = cordon.run(windows_python, "my script.py", *AWKWARD)
    assert json.loads(done.stdout) == AWKWARD


def test_cmd_takes_quotes_as_they_are_typed(cordon):
    (cordon.workspace / "a b.txt").write_text("inside")
    assert cordon.run("cmd", "/c", "type", "a b.txt").stdout == "inside"
    assert cordon.run("cmd", "/c", 'type "a b.txt"& echo "!"').stdout == 'inside"!"\n'


def test_a_batch_file_gets_its_arguments_as_text(cordon, windows_python):
    (cordon.workspace / "echo.py").write_text(ECHO_ARGUMENTS)
    (cordon.workspace / "run me.cmd").write_text(f"@{windows_python} echo.py %*\r\n")
    hostile = ["& echo x> injected", '"& echo x> injected &"', '\\"& echo x> injected']
    arguments = ["", "two words", "end\\", "a=b,c", "(x)", "<|>", "!x!", "é", *hostile]
    assert json.loads(cordon.run("./run me", *arguments).stdout) == arguments
    assert not (cordon.workspace / "injected").exists()

    cordon.run("cmd", "/c", "echo" + hostile[0])
    assert (cordon.workspace / "injected").exists()


@pytest.mark.parametrize("command, status, reason", [
    (["absent"], 127, "not in PATH"),
    (["tool"], 127, "not in PATH"),
    (["./notes.txt"], 126, "name its interpreter"),
    (["./text.exe"], 126, "not a Windows program"),
    (["./tool", "a\nb"], 125, "line break"),
    (["./tool", "%OS%"], 125, "expands it twice"),
])
def test_a_command_that_cannot_start_changes_nothing(cordon, command, status, reason):
    files = ["notes.txt", "text.exe", "tool.bat"]
    for name in files:
        (cordon.workspace / name).write_text("@echo ran\r\n")
    done = cordon.run(*command)
    assert (done.returncode, done.stdout) == (status, "")
    assert reason in done.stderr
    assert names_in(cordon.workspace) == files
    assert not cordon.home.exists()


def test_a_redirected_command_has_a_console_that_discards_any_amount(cordon, windows_python):
    script = ("console = open('CONOUT$', 'w')\n"
              "for line in range(6000): print(str(line) * 18, file=console, flush=True)\n"
              "print('done')")
    done = cordon.run(windows_python, "-c", script)
    assert (done.returncode, done.stdout) == (0, "done\n")


def test_a_timeout_is_status_124(cordon, windows_python):
    done = cordon.run(windows_python, "-c", "import time; time.sleep(60)",
                      flags=["--timeout", "1s"])
    assert done.returncode == 124


def test_plan_says_what_the_limits_bound(cordon):
    done = cordon("plan", "--backend", "unelevated", "--memory", "1G", "--max-processes", "9")
    assert f"the whole tree at {1 << 30} committed bytes" in done.stdout
    assert "the whole tree at 9 processes" in done.stdout
    assert "a private desktop" in done.stdout


DESCRIBE_SELF = """
import ctypes, json
from ctypes import byref, c_void_p as pointer, windll
windll.user32.GetThreadDesktop.restype = windll.user32.OpenDesktopW.restype = pointer

def sddl(descriptor):
    text = ctypes.c_wchar_p()
    assert windll.advapi32.ConvertSecurityDescriptorToStringSecurityDescriptorW(
        descriptor, 1, 4, byref(text), None)
    return text.value

size, name = ctypes.c_ulong(), ctypes.create_unicode_buffer(100)
desktop = pointer(windll.user32.GetThreadDesktop(windll.kernel32.GetCurrentThreadId()))
assert windll.user32.GetUserObjectInformationW(desktop, 2, name, 200, None)
desktop = pointer(windll.user32.OpenDesktopW(name, 0, False, 0x20081))
security = ctypes.create_string_buffer(1000)
assert windll.advapi32.GetKernelObjectSecurity(desktop, 4, security, 1000, byref(size))

token, default, holder = pointer(), (pointer * 200)(), ctypes.create_string_buffer(100)
assert windll.advapi32.OpenProcessToken(pointer(-1), 8, byref(token))
assert windll.advapi32.GetTokenInformation(token, 6, default, 1600, byref(size))
assert windll.advapi32.InitializeSecurityDescriptor(holder, 1)
assert windll.advapi32.SetSecurityDescriptorDacl(holder, 1, pointer(default[0]), 0)
print(json.dumps({"desktop": name.value, "dacl": sddl(security), "default": sddl(holder)}))
"""
LOGON = r"S-1-5-5-\d+-\d+"


def test_each_policy_has_its_own_private_desktop(cordon, scratch, windows_python):
    def describe(*flags):
        done = cordon.run(windows_python, "-c", DESCRIBE_SELF, flags=flags)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    first = describe()
    assert re.fullmatch("CordonDesktop-[0-9a-f]{32}", first["desktop"])
    assert re.fullmatch(
        rf"D:\(A;;CCDCLCSWRPWPDTLOCRSDRCWDWO;;;S-1-5-21-[-\d]+\)"
        rf"\(A;;CCDCLCSWRPWPDTLORC;;;{LOGON}\)", first["dacl"])
    assert re.fullmatch(
        rf"D:\(A;;GA;;;{LOGON}\)\(A;;RC;;;(OW|S-1-3-4)\)\(A;;0x1000;;;S-1-5-21-[-\d]+\)",
        first["default"])
    assert describe()["desktop"] == first["desktop"]
    assert describe("--net", "on")["desktop"] != first["desktop"]

    config = scratch / "config.toml"
    config.write_text("[windows]\nsandbox_private_desktop = false\n")
    assert describe("--config", windows_path(config))["desktop"] == "Default"


def test_a_warm_launch_starts_only_the_command_and_the_host_of_its_console(cordon):
    assert cordon.run("cmd", "/c", "exit 0").returncode == 0
    done = cordon.run("cmd", "/c", "exit 0", env={"WINEDEBUG": "-all,+process"})
    started = re.findall(r'CreateProcessInternalW app L".*?(\w+\.exe)"', done.stderr)
    assert done.returncode == 0 and started == ["conhost.exe", "cmd.exe"]


def test_a_plain_launch_loads_no_socket_or_cipher_library(cordon):
    done = cordon.run("cmd", "/c", "exit 0", env={"WINEDEBUG": "-all,+loaddll"})
    loaded = set(re.findall(r'Loaded L".*?(\w+)\.dll"', done.stderr.lower(), re.IGNORECASE))
    assert done.returncode == 0 and "userenv" in loaded
    assert not loaded & {"ws2_32", "mswsock", "bcrypt"}


def test_the_executable_imports_only_dlls_that_windows_never_seeks_beside_it(cordon):
    headers = subprocess.check_output(
        ["x86_64-w64-mingw32-objdump", "-p", cordon.executable], text=True)
    assert set(re.findall(r"dll name: (\w+)", headers.lower())) == {
        "advapi32", "kernel32", "msvcrt", "ntdll", "user32"}


def test_the_executable_is_static_and_has_its_manifest(cordon):
    image = cordon.executable.read_bytes()
    assert b'level="asInvoker"' in image
    assert b">true</longPathAware>" in image
    assert not re.search(rb"lib(stdc\+\+|gcc|winpthread)[-\w]*\.dll", image)
