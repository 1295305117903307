"""Real tools doing real work, under the default profile with the network off."""

import os
import runpy
import sys

import pytest
from lab import SOURCE
from real_work import NODE_WORK, PYTHON_WORK, covers, make_tarball, make_wheel, write


def output_of(lab, script, *flags):
    # Node.js may be installed anywhere.
    done = lab.sh(script, *flags, env={"PATH": f"/usr/bin:/bin:{os.environ['PATH']}"}, timeout=240)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@covers("CMake, Ninja, CTest", "A build and its tests, with Address-, UB- and LeakSanitizer")
def test_cmake_with_sanitizers(lab):
    write(lab.ws, {
        "main.c": "#include <stdlib.h>\nvoid* volatile kept;\n"
                  "int main(int n, char** v) { for (; n > 1; --n) kept = malloc(7); kept = 0; }\n",
        "CMakeLists.txt": """
            cmake_minimum_required(VERSION 3.25)
            project(p C)
            enable_testing()
            add_executable(main main.c)
            add_test(NAME clean COMMAND main)
            add_test(NAME leaks COMMAND main a b c)
            set_tests_properties(leaks PROPERTIES PASS_REGULAR_EXPRESSION "detected memory leaks")
            """})
    assert "100% tests passed, 0 tests failed out of 2" in output_of(
        lab, "cmake -G Ninja -B build -DCMAKE_C_FLAGS=-fsanitize=address,undefined && "
        "ninja -C build && ctest --test-dir build --output-on-failure")


@covers("g++", "Compiling into the temp folder under `:read-only`")
def test_gxx_under_read_only(lab):
    write(lab.ws, {"a.cpp": '#include <cstdio>\nint main() { std::puts("built"); }\n'})
    assert output_of(lab, "g++ a.cpp -o /tmp/a && /tmp/a", "-P", ":read-only") == "built\n"
    assert not lab.works("g++ a.cpp -o a", "-P", ":read-only")


@covers("gdb", "A breakpoint in its own child")
def test_gdb(lab):
    write(lab.ws, {"a.c": "int twice(int n) { return 2 * n; }\n"
                          "int main(void) { return twice(21) - 42; }\n"})
    shown = output_of(lab, "gcc -g a.c && gdb -nx -batch -ex 'break twice' -ex run -ex 'print n' "
                      "-ex continue ./a.out")
    assert "$1 = 21" in shown and "exited normally" in shown


@covers("strace", "Following its children")
def test_strace(lab):
    assert 'write(1, "traced' in output_of(lab, "strace -fe write sh -c '/bin/echo traced; :' 2>&1")


@covers("Node.js", "`execSync`, `exec` and workers")
def test_node(lab):
    write(lab.ws, {"work.js": NODE_WORK})
    assert output_of(lab, "node work.js").split() == ["sync", "async", "worker"]


@covers("npm", "Installing a local tarball")
def test_npm(lab):
    tarball = make_tarball(lab.out)
    write(lab.ws, {"package.json": "{}"})
    script = f"npm install --no-audit {tarball} >&2 && node -p 'require(\"greeting\")'"
    assert output_of(lab, script) == "hello\n"
    assert list(lab.home.iterdir()) == []
    assert not lab.works("rm -r node_modules; " + script, "--env",
                         f"npm_config_cache={lab.home}/.npm")


@covers("Python", "`venv`, and `pip install` of a local wheel")
def test_venv_and_pip(lab):
    script = (f"{sys.executable} -m venv v && v/bin/pip -q install {make_wheel(lab.out)} && "
              "v/bin/python -m greeting")
    assert output_of(lab, script) == "hello\n"


@covers("Python", "`asyncio.to_thread`, subprocesses and `multiprocessing.Pool`")
def test_python_threads_and_pools(lab):
    write(lab.ws, {"work.py": PYTHON_WORK})
    assert output_of(lab, f"{sys.executable} work.py").split() == ["thread", "child", "pool"]


@covers("Python", "`multiprocessing.Manager`")
def test_python_manager(lab, landlock):
    assert lab.python("""
import multiprocessing
with multiprocessing.Manager() as manager:
    shared = manager.list()
    child = multiprocessing.Process(target=shared.append, args=["managed"])
    child.start()
    child.join()
    print(*shared)
""") == ["managed"]


@covers("cargo", "Building and testing a crate")
def test_cargo(lab):
    write(lab.ws, {"Cargo.toml": '[package]\nname = "p"\nversion = "0.1.0"\n',
                   "src/main.rs": "fn main() {}\n#[test]\nfn adds() { assert_eq!(1 + 1, 2); }\n"})
    assert "1 passed" in output_of(lab, "cargo test")


@covers("Go", "Building and running a module")
def test_go(lab):
    write(lab.ws, {"go.mod": "module p\n",
                   "main.go": 'package main\nfunc main() { println("built") }\n'})
    assert output_of(lab, "go run . 2>&1") == "built\n"


@covers("ccache", "A hit from an earlier launch")
def test_ccache(lab):
    write(lab.ws, {"a.c": "int a;\n"})
    lab.make("home/.ccache/")
    output_of(lab, "ccache gcc -c a.c")
    hits = output_of(lab, "ccache gcc -c a.c && ccache --print-stats | grep 'cache_hit.1$'")
    assert len(hits.splitlines()) == 1


@covers("A test server", "On the loopback, with a client beside it")
def test_a_loopback_server(lab):
    lab.make("ws/page")
    assert lab.python("""
import http.server, subprocess, threading
server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
subprocess.run(["curl", "-sS", f"http://localhost:{server.server_port}/page"], check=True)
""") == ["original"]


@covers("A test server", "On a Unix socket of its own, in the workspace or in `/tmp`")
@pytest.mark.parametrize("path", ["own.sock", "/tmp/own.sock"])
def test_a_unix_socket_server(lab, landlock, path):
    assert lab.python(f"""
import subprocess
server = socket.socket(socket.AF_UNIX)
server.bind("{path}")
server.listen()
client = subprocess.Popen(["curl", "-sS", "--unix-socket", "{path}", "http://own/"])
with server.accept()[0] as peer:
    peer.recv(4096)
    peer.sendall(b"HTTP/1.0 200 OK\\r\\n\\r\\nserved")
assert client.wait() == 0
""") == ["served"]


@covers("Chromium", "Headless, running a page's script; with its own sandbox unless run as root")
def test_chromium(lab, landlock):
    write(lab.ws, {"page.html": "<body><script>document.body.append(6 * 7 + '!')</script>"})
    assert "42!" in output_of(
        lab, "chromium --headless --disable-gpu --disable-quic --no-first-run --disable-sync "
        "--disable-background-networking --disable-component-update --user-data-dir=/tmp/profile "
        f"{'--no-sandbox' if os.geteuid() == 0 else ''} --dump-dom file://$PWD/page.html")


def rows_in(module):
    return {test.row for name, test in module.items()
            if name.startswith("test_") and hasattr(test, "row")}


@pytest.mark.checkout
def test_the_manuals_table_is_what_these_tests_cover():
    wine = runpy.run_path(str(SOURCE / "tests/wine/test_real_work.py"))
    on_linux, under_wine = rows_in(globals()), rows_in(wine)
    table = "| Tool | Work | Linux | Unelevated | Elevated | MXC |\n|---|---|---|---|---|---|\n"
    for row in sorted(on_linux | under_wine, key=lambda row: str(row).lower()):
        windows = ["Wine" if row in under_wine and backend in wine["BACKENDS"] else "-"
                   for backend in ("unelevated", "elevated", "mxc")]
        table += f"| {' | '.join([*row, 'run' if row in on_linux else '-', *windows])} |\n"
    assert f"\n\n{table}\n" in (SOURCE / "docs/tools.md").read_text(), table
