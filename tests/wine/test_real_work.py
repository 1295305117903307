"""Real tools through cordon.exe. Wine shows that they start and get their streams, no more."""

import pytest
from real_work import NODE_WORK, PYTHON_WORK, covers, make_tarball, write
from wine_paths import windows_path

BACKENDS = ["unelevated", "elevated"]


@pytest.fixture(params=BACKENDS)
def output_of(request, cordon):
    if request.param == "elevated":
        request.getfixturevalue("elevated")

    def run(*command):
        # Node.js cannot use a Unix pipe under Wine.
        done = cordon.run("cmd", "/c", *command, "<nul", ">out.txt", "2>errors.txt")
        output, errors = ((cordon.workspace / name).read_text(errors="replace")
                          for name in ("out.txt", "errors.txt"))
        assert done.returncode == 0, done.stderr + output + errors
        return output.split()
    return run


@covers("cmd", "A batch file that calls another, with a pipe and the temp folder")
def test_batch_files(cordon, output_of):
    write(cordon.workspace, {
        "outer.bat": '@echo off\r\ncall inner.cmd one > "%TEMP%\\t"\r\n'
                     'type "%TEMP%\\t" | find "one"\r\n',
        "inner.cmd": "echo %1\r\necho two\r\n"})
    assert output_of("outer.bat") == ["one"]


@covers("Node.js", "`execSync`, `exec` and workers")
def test_node(cordon, output_of, windows_node):
    write(cordon.workspace, {"work.js": NODE_WORK})
    assert output_of(windows_node, "work.js") == ["sync", "async", "worker"]


@covers("npm", "Installing a local tarball")
def test_npm(cordon, output_of, windows_node):
    write(cordon.workspace, {"package.json": "{}"})
    npm = windows_node.replace("node.exe", "npm.cmd")
    output_of(npm, "install", "--no-audit", make_tarball(cordon.workspace).name)
    assert (cordon.workspace / "node_modules/greeting/index.js").exists()
    assert list(cordon.home.glob("state/temp/*/.cordon-cache/npm/_cacache"))


@covers("Python", "`asyncio.to_thread`, subprocesses and `multiprocessing.Pool`")
def test_python_threads_and_pools(cordon, output_of, windows_python):
    write(cordon.workspace, {"work.py": PYTHON_WORK})
    assert output_of(windows_python, "work.py") == ["thread", "child", "pool"]


# pip asks WMI for the system's version, which needs a call that Wine 8 does not have.
@covers("Python", "`venv` without pip")
def test_venv(output_of, windows_python):
    output_of(windows_python, "-m", "venv", "--without-pip", "v")
    script = "import sys; print(sys.prefix[-2:])"
    assert output_of("v\\Scripts\\python.exe", "-c", script) == ["\\v"]


def test_caches_are_in_the_workspaces_temp_folder(cordon):
    def variables(*flags):
        shown = cordon.run("cmd", "/c", "set", flags=flags, env={"CARGO_HOME": users}).stdout
        return dict(line.split("=", 1) for line in shown.splitlines())

    (cordon.home.parent / "cargo").mkdir()
    users = windows_path(cordon.home.parent / "cargo")
    found = variables("--net", "on")
    for name in ("npm_config_cache PIP_CACHE_DIR UV_CACHE_DIR GOCACHE CCACHE_DIR CARGO_HOME "
                 "GOMODCACHE PNPM_HOME YARN_GLOBAL_FOLDER").split():
        assert found[name].startswith(found["TEMP"] + "\\.cordon-cache\\"), name
    assert variables()["CARGO_HOME"] == users
    found = variables("--net", "on", "--write", users, "--env", "pip_cache_dir=chosen")
    assert (found["CARGO_HOME"], found["pip_cache_dir"]) == (users, "chosen")
    assert "PIP_CACHE_DIR" not in found
