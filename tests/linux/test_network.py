"""Real clients, through the managed proxy and the ports that are passed through."""

import base64
import functools
import hashlib
import http.server
import json
import socket
import ssl
import subprocess
import sys
import threading
import urllib.request

import pytest
from lab import CORDON, eventually, with_mounts

ADDRESS = "127.0.0.2"
ALLOW = ("--allow-domain", "listed.test", "--allow-domain", ADDRESS)


class Files(http.server.SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_request(self, *_):
        self.server.hosts.add(self.headers["Host"].split(":")[0])


@pytest.fixture
def serve(lab):
    """Serves the lab's `out` folder as listed.test and unlisted.test. Returns the port."""
    lab.make("out/page")
    (lab.root / "hosts").write_text(f"127.0.0.1 localhost\n{ADDRESS} listed.test unlisted.test\n")
    lab.prefix = with_mounts(f"mount --bind {lab.root}/hosts /etc/hosts")
    servers, hosts = [], set()

    def start(address=ADDRESS, context=None):
        handler = functools.partial(Files, directory=lab.out)
        servers.append(server := http.server.ThreadingHTTPServer((address, 0), handler))
        server.hosts = hosts
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        return server.server_port

    start.hosts = hosts
    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


def only_listed(lab, serve, script):
    """The script works for the listed name, and the other name's server sees nothing."""
    done = lab.sh(script.replace("NAME", "listed.test"), *ALLOW)
    assert done.returncode == 0, done.stderr
    assert not lab.works(script.replace("NAME", "unlisted.test"), *ALLOW)
    assert serve.hosts == {"listed.test"}


@pytest.mark.parametrize("scheme", ["http", "socks5h"])
def test_curl(lab, serve, scheme):
    only_listed(lab, serve, f"all_proxy={scheme}${{all_proxy#http}} http_proxy= "
                f"curl -fsS http://NAME:{serve()}/page | grep original")


def test_curl_with_tls(lab, serve):
    subprocess.run("openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "
                   "-subj /CN=x "
                   "-keyout key -out cert -addext subjectAltName=DNS:listed.test,DNS:unlisted.test"
                   .split(), cwd=lab.ws, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(lab.ws / "cert", lab.ws / "key")
    port = serve(context=context)
    only_listed(lab, serve, f"curl -fsS --cacert cert https://NAME:{port}/page | grep original")


def test_git_clone(lab, serve):
    subprocess.run("git init -q && git add page && git -c user.name=n -c user.email=n@example.com "
                   "commit -qm one && git update-server-info", shell=True, cwd=lab.out, check=True)
    only_listed(lab, serve, f"git clone http://NAME:{serve()}/.git NAME && test -f NAME/page")


def test_npm_install(lab, serve):
    port = serve()
    lab.make("out/package/index.js")
    manifest = {"name": "thing", "version": "1.0.0"}
    (lab.out / "package" / "package.json").write_text(json.dumps(manifest))
    subprocess.run(["tar", "czf", "thing.tgz", "package"], cwd=lab.out, check=True)
    digest = base64.b64encode(hashlib.sha512((lab.out / "thing.tgz").read_bytes()).digest())
    manifest["dist"] = {"tarball": f"http://listed.test:{port}/thing.tgz",
                        "integrity": "sha512-" + digest.decode()}
    (lab.out / "thing").write_text(json.dumps(
        {"name": "thing", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": manifest}}))
    only_listed(lab, serve, f"mkdir NAME && cd NAME && npm install --prefix . --cache /tmp/NAME "
                f"--no-audit --no-update-notifier --registry http://NAME:{port} thing && "
                "test -f node_modules/thing/index.js")


def test_there_is_no_direct_tcp_udp_or_dns(lab, serve):
    port = serve()
    with socket.socket(type=socket.SOCK_DGRAM) as dns:
        dns.bind((ADDRESS, 0))
        dns.setblocking(False)
        program = f"""
attempt(socket.socket().connect, ("{ADDRESS}", {port}))
udp = socket.socket(type=socket.SOCK_DGRAM)
udp.sendto(bytes(12), {dns.getsockname()})
print(*[name for _, name in socket.if_nameindex()][:1])
"""
        assert lab.python(program, *ALLOW) == ["ECONNREFUSED", "lo"]
        with pytest.raises(BlockingIOError):
            dns.recv(99)
        assert lab.python(program, "--net", "on") == ["ok", "lo"]
        dns.settimeout(60)
        assert dns.recv(99) == bytes(12)


def test_two_launches_at_once_keep_their_own_lists(lab, serve):
    fetch = f"for h in listed unlisted; do curl -s http://$h.test:{serve()}/page; done"
    launches = [lab.start(f"echo up; read x; {fetch}", "--allow-domain", name, *ALLOW[2:])
                for name in ("listed.test", "unlisted.test")]
    first, second = (launch.communicate("\n")[0].splitlines() for launch in launches)
    assert first[0] == second[1] == "original"
    assert "is blocked" in first[1] and "is blocked" in second[0]


def test_a_profiles_domains(lab, serve):
    script = f"curl -s http://unlisted.test:{serve()}/page"
    base = ('default_permissions = "p"\n[permissions.base]\nextends = ":workspace"\n'
            f'[permissions.base.network.domains]\n"*.test" = "allow"\n"{ADDRESS}" = "allow"\n'
            '[permissions.p]\nextends = "base"\n')
    lab.configure(base)
    assert lab.sh(script).stdout == "original\n"
    assert lab.sh(script, "--net", "off").stdout == ""
    lab.configure(base + 'network = {enabled = true, domains."Unlisted.test" = "deny"}')
    for flags in (), ("--net", "on"), ("--allow-domain", "unlisted.test"):
        assert f"deny `unlisted.test` ({lab.config}:9)" in lab.sh(script, *flags).stdout
    assert [lab.access(f"https://{name}.test") for name in ("listed", "unlisted")] == [
        "allow", "deny"]
    assert len(lab.json("plan")["hosts"]) == 3
    lab.configure(base + 'network.mode = "limited"')
    assert 'does not implement `mode = "limited"`' in lab.sh("true").stderr
    assert lab.works("true", "--net", "off")


def test_a_table_that_is_switched_off_opens_nothing(lab):
    lists = 'domains = {"*" = "allow", "c.test" = "deny"}, unix_sockets."/dev/null" = "allow"'
    flags = ["--allow-domain", "a.test", "--allow-domain", "c.test"]
    for table in "features.network_proxy", "permissions.p.network":
        lab.configure('default_permissions = "p"\npermissions.p.extends = ":workspace"\n'
                      f"{table} = {{enabled = false, {lists}}}")
        assert [lab.access(f"https://{name}.test", *flags) for name in "abc"] == [
            "allow", "deny", "deny"]
        assert lab.works("true")


def test_the_hosts_own_public_address_is_local(lab):
    lab.make("out/page")
    script = (f"ip link set lo up && ip address add 192.0.2.1/32 dev lo && "
              f"{{ timeout 60 {sys.executable} -m http.server -d {lab.out} 80 "
              f"> /dev/null 2>&1 & }} && "
              "until curl -so /dev/null 192.0.2.1; do sleep .05; done; "
              'for rule in "*" 192.0.2.1; '
              'do "$@" run --allow-domain "$rule" curl -s 192.0.2.1/page; '
              "done; kill $!")
    done = subprocess.run(["unshare", "-rn", "sh", "-c",
                           "PATH=$PATH:/usr/sbin; " + script, "sh", CORDON],
                          timeout=60, **lab.options())
    blocked, allowed = done.stdout.splitlines()
    assert "local address" in blocked and allowed == "original"


def test_the_users_own_proxy_is_used_and_not_shown(lab, serve):
    with socket.create_server(("127.0.0.1", 0)) as gate:
        env = {"http_proxy": f"http://u:hunter2@127.0.0.1:{gate.getsockname()[1]}"}
        command = lab.command("run", *ALLOW, "sh", "-c", "env; curl -s http://listed.test/")
        launch = subprocess.Popen(command, **lab.options(env=env))
        with gate.accept()[0] as client:
            assert client.recv(999).startswith(b"GET http://listed.test/ HTTP/1.1\r\n")
            client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\ngate")
        output = launch.communicate()[0]
    assert output.endswith("gate") and "hunter2" not in output


def test_blocked_hosts_are_logged_and_listed_on_a_terminal(lab):
    script = "curl -s http://a.test/ http://a.test/ https://b.test/ > /dev/null"
    assert lab.sh(script, *ALLOW).stderr == ""
    log, = (lab.cordon_home / "state" / "logs").iterdir()
    assert [json.loads(line).get("host") for line in log.read_text().splitlines()] == [
        None, "a.test:80", "b.test:443", None]
    assert ("cordon: blocked b.test:443: no rule allows it; allow it with --allow-domain b.test"
            in lab.on_a_terminal(script, *ALLOW))


@pytest.mark.parametrize("more", [(), ALLOW, ("--allow-domain", "localhost:1")])
def test_one_port_of_the_hosts_loopback(lab, serve, more):
    allowed, other = serve("127.0.0.1"), serve("127.0.0.1")
    flags = ("--allow-port", allowed, *more)
    assert lab.works(f"curl -fs localhost:{allowed}/page 127.0.0.1:{allowed}/page", *flags)
    assert not lab.works(f"curl -fs localhost:{other}/page", *flags)


def test_what_was_sent_just_before_the_end_arrives(lab):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        lab.python(f"socket.create_connection(('127.0.0.1', {port})).sendall(b'last'); os._exit(0)",
                   "--allow-port", port)
        server.settimeout(60)
        assert server.accept()[0].recv(9) == b"last"


def test_a_published_server(lab):
    def fetch(port):
        try:
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            return opener.open(f"http://127.0.0.1:{port}/page").read()
        except OSError:
            return None

    lab.make("ws/page")
    servers = f"for p in 8001 8002; do {sys.executable} -m http.server -b 127.0.0.1 $p & done"
    launch = lab.start(f"echo up; {servers} > /dev/null 2>&1; read x; kill 0", "--publish", 8001)
    assert eventually(lambda: fetch(8001) == b"original\n") and fetch(8002) is None
    taken = lab.sh("true", "--publish", 8001)
    assert taken.returncode == 125 and "already in use" in taken.stderr
    launch.communicate("\n")
    assert fetch(8001) is None


def test_the_commands_own_servers_are_reached_directly(lab):
    lab.make("ws/page")
    assert lab.works(f"{sys.executable} -m http.server -b 127.0.0.1 8003 & "
                     "curl -fs --retry 9 --retry-connrefused localhost:8003/page; s=$?; kill $!; "
                     "test $s = 0", *ALLOW)


def test_windows_backends_refuse_what_they_cannot_enforce(lab):
    assert lab.cordon("plan", "--backend", "unelevated").returncode == 0
    for flags in ALLOW, ("--allow-port", 1), ("--publish", 1):
        assert lab.cordon("plan", "--backend", "unelevated", *flags).returncode == 125
