"""What the proxy makes of the host's own addresses and of its resolver, on a host of the test's."""

import json
import subprocess
import sys

import pytest
from lab import CORDON

HOST = """
import json, socket, subprocess, sys, threading

def listen(address):
    server = socket.create_server((address, 80), family=socket.getaddrinfo(address, 80)[0][0])
    def serve():
        while True:
            with server.accept()[0] as client:
                seen.append(client.recv(999).decode())
                client.sendall(b"HTTP/1.0 200 OK\\r\\n\\r\\nreached\\n")
    threading.Thread(target=serve, daemon=True).start()

def fetch(rules, *urls):
    flags = [word for rule in rules for word in ("--allow-domain", rule)]
    return subprocess.run([sys.argv[1], "run", *flags, "curl", "-sg", *urls], text=True,
                          stdout=subprocess.PIPE).stdout.splitlines()

seen = []
"""


def on_host(lab, setup, program):
    """What `program` prints as JSON, where there is only a loopback and what `setup` adds."""
    script = f'PATH=$PATH:/usr/sbin; ip link set lo up && {setup} && exec "$@"'
    done = subprocess.run(["unshare", "-rnm", "sh", "-c", script, "sh", sys.executable, "-c",
                           HOST + program, CORDON], timeout=60, **lab.options())
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("address", ["192.0.2.1", "192.0.2.2", "[2001:db8::2]"])
def test_each_address_of_the_host_is_local_and_hears_nothing(lab, address):
    # The kernel reaches a second address of a subnet from the first.
    setup = ("ip address add 192.0.2.1/24 dev lo && ip address add 192.0.2.2/24 dev lo && "
             "ip address add 2001:db8::1/64 dev lo nodad && "
             "ip address add 2001:db8::2/64 dev lo nodad")
    blocked, heard, allowed = on_host(lab, setup, f"""
listen("{address.strip("[]")}")
blocked = fetch(["*"], "{address}:80", "{address}:81")
print(json.dumps([blocked, list(seen), fetch(["{address}"], "{address}:80")]))
""")
    assert ["local address" in line for line in blocked] == [True, True]
    assert heard == [] and allowed == ["reached"]


def test_an_address_that_the_host_may_bind_is_not_thereby_its_own(lab):
    setup = ("echo 1 > /proc/sys/net/ipv4/ip_nonlocal_bind && "
             "echo 1 > /proc/sys/net/ipv6/ip_nonlocal_bind && "
             "ip address add 192.0.2.1/32 dev lo && ip route add 192.0.2.0/24 dev lo && "
             "ip address add 2001:db8::1/64 dev lo nodad")
    assert on_host(lab, setup, """
import os
listen("127.0.0.1")
os.environ["http_proxy"] = "http://127.0.0.1:80"
lines = fetch(["*"], "192.0.2.9", "[2001:db8::9]", "192.0.2.1")
print(json.dumps([*lines[:2], "local address" in lines[2]]))
""") == ["reached", "reached", True]


def test_a_resolvers_passing_fault_is_not_remembered(lab):
    (lab.root / "resolv.conf").write_text("nameserver 127.0.0.1\noptions attempts:1\n")
    failed, retried = on_host(lab, f"mount --bind {lab.root}/resolv.conf /etc/resolv.conf", """
listen("127.0.0.1")
dns = socket.socket(type=socket.SOCK_DGRAM)
dns.bind(("127.0.0.1", 53))
def answer():
    while True:
        query, peer = dns.recvfrom(512)
        found = bool(seen) and query.endswith(b"\\0\\1\\0\\1")
        head = bytes([0x81, 0x80 if seen else 0x82, 0, 1, 0, found, 0, 0, 0, 0])
        record = bytes.fromhex("c00c 0001 0001 00000000 0004 7f000001") if found else b""
        dns.sendto(query[:2] + head + query[12:] + record, peer)
threading.Thread(target=answer, daemon=True).start()
# The second request ends the resolver's fault.
lines = fetch(["a.test", "127.0.0.1"], "--noproxy", "", "a.test", "127.0.0.1", "a.test")
print(json.dumps(lines[::2]))
""")
    assert "the resolver gave no answer" in failed and retried == "reached"
