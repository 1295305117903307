#include "proxy/proxy.h"

#include <gtest/gtest.h>

#include <memory>
#include <mutex>

#include "base/text.h"
#include "proxy/sockets.h"
#include "support.h"

#ifdef _WIN32
#include "base/win32/wine.h"
#endif

namespace cordon::proxy {
namespace {

using namespace std::chrono_literals;
using namespace std::string_literals;
using testing::Connection;
using testing::Server;

// Words such as `*.example.com`, with a `!` before those that deny.
std::vector<HostRule> rules(std::string_view words) {
  std::vector<HostRule> parsed;
  for (const std::string_view word : split(words, " ")) {
    const bool allow = !word.starts_with('!');
    parsed.push_back(HostRule::parse(word.substr(allow ? 0 : 1), allow, "test").value());
  }
  return parsed;
}

bool allows(std::string_view words, std::string_view host) {
  return decide_host(rules(words), Destination::parse(host, 443).value()).allowed;
}

bool allows_at(std::string_view words, std::string_view name, std::string_view address) {
  const auto parsed = IpAddress::parse(address);
  return parsed &&
         decide_address(rules(words), Destination::parse(name, 443).value(), *parsed).allowed;
}

TEST(Hosts, PatternsMatchWholeLabels) {
  EXPECT_TRUE(allows("a.test", "a.test:8"));
  EXPECT_FALSE(allows("a.test", "b.a.test"));
  EXPECT_TRUE(allows("*.a.test", "c.b.a.test"));
  EXPECT_FALSE(allows("*.a.test", "a.test"));
  EXPECT_TRUE(allows("**.a.test", "a.test"));
  EXPECT_FALSE(allows("**.a.test", "ba.test"));
  EXPECT_TRUE(allows("a.test:443", "a.test"));
  EXPECT_FALSE(allows("a.test:80", "a.test"));
  EXPECT_FALSE(allows("", "a.test"));
}

TEST(Hosts, DenyBeatsAllowInEverySpelling) {
  EXPECT_TRUE(allows("* !a.test", "b.test"));
  for (const char* host : {"a.test", "A.Test", "a.test.", "a.test.:0443"})
    EXPECT_FALSE(allows("* a.test !A.test.", host)) << host;
  EXPECT_TRUE(allows("[::ffff:192.0.2.1]", "[::FFFF:c000:201]"));
  EXPECT_FALSE(allows("[::ffff:192.0.2.1] !192.0.2.1", "[::FFFF:c000:201]"));
  EXPECT_FALSE(allows_at("a.test !192.0.2.1", "a.test", "192.0.2.1"));
}

TEST(Hosts, OddSpellingsAreErrors) {
  for (const char* host :
       {"", "127.1", "2130706433", "0x7f000001", "0177.0.0.1", "a..b", "a b", "a%2e", "é.test",
        "a:0", "a:65536", "a:", "[::1%lo]", "[a.test]", "u@a.test", "http://a.test"}) {
    EXPECT_FALSE(Destination::parse(host)) << host;
  }
  EXPECT_FALSE(HostRule::parse("a*.test", true, ""));
  EXPECT_FALSE(HostRule::parse("*", false, ""));
}

TEST(Hosts, ALocalAddressNeedsARuleThatNamesIt) {
  for (const std::string address :
       {"0.0.0.0", "127.0.0.1", "127.9.9.9", "10.0.0.1", "172.31.0.1", "192.168.0.1", "100.64.0.1",
        "169.254.169.254", "224.0.0.1", "255.255.255.255", "::", "::1", "fe80::1", "fd00::1",
        "ff02::1", "::ffff:127.0.0.1", "::ffff:192.0.2.1", "64:ff9b::a00:1", "2002:7f00:1::"}) {
    EXPECT_FALSE(allows("*", address)) << address;
    EXPECT_FALSE(allows_at("* a.test", "a.test", address)) << address;
    EXPECT_TRUE(allows(address, address)) << address;
    EXPECT_TRUE(allows_at("a.test " + address, "a.test", address)) << address;
  }
  for (const char* address : {"192.0.2.1", "172.32.0.1", "2001:db8::1", "64:ff9b::c000:201"}) {
    EXPECT_TRUE(allows("*", address) && allows_at("a.test", "a.test", address)) << address;
  }
  EXPECT_TRUE(allows_at("localhost", "localhost", "::1"));
  EXPECT_FALSE(allows_at("*", "localhost", "::1"));
  EXPECT_FALSE(allows_at("a.test 10.0.0.1:80", "a.test", "10.0.0.1"));
}

Upstreams upstreams(const std::string& proxy, std::string_view direct = "") {
  Environment environment;
  environment.set("ALL_PROXY", proxy);
  environment.set("no_proxy", direct);
  return Upstreams::from(environment).value();
}

TEST(Upstream, IsBypassedAsNoProxySays) {
  const Upstreams found =
      upstreams("http://u%40x:p@gate.test:8080/", ".a.test, b.test:80,10.0.0.0/8,<local>");
  const auto via = [&](const char* host) {
    return found.find(Destination::parse(host, 443).value(), true);
  };
  for (const char* host : {"a.test", "x.a.test", "b.test:80", "10.1.2.3", "localhost", "127.0.0.1"})
    EXPECT_FALSE(via(host)) << host;
  ASSERT_TRUE(via("b.test") && via("192.0.2.1"));
  EXPECT_EQ(via("b.test")->server.text(), "gate.test:8080");
  EXPECT_EQ(via("b.test")->credentials, "u@x:p");

  Environment socks;
  socks.set("https_proxy", "socks5://u:hunter2@gate.test");
  EXPECT_FALSE(Upstreams::from(socks).error().message.contains("hunter2"));
}

// Answers once its input has ended, with that input.
void echo_at_end(Connection& client) { client.send(client.read_to_end()); }

// Answers each request with its head and body, as they arrived.
void reflect(Connection& client) {
  for (std::string seen; !(seen = client.read_through("\r\n\r\n")).empty();) {
    if (const size_t at = seen.find("Content-Length: "); at != std::string::npos) {
      seen += client.read(std::stoul(seen.substr(at + 16)));
    } else if (seen.contains("chunked")) {
      seen += client.read_through("\r\n0\r\n\r\n");
    }
    client.send(fmt::format("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{}", seen.size(), seen));
  }
}

std::string read_response(Connection& client) {
  const std::string head = client.read_through("\r\n\r\n");
  const size_t at = head.find("Content-Length: ");
  return head.substr(0, 12) + " " +
         (at == std::string::npos ? "" : client.read(std::stoul(head.substr(at + 16))));
}

std::string get(const std::string& host) { return "GET http://" + host + "/ HTTP/1.1\r\n\r\n"; }

class Running {
 public:
  explicit Running(
      const std::string& words, Limits limits = {}, Upstreams upstream = {},
      PeerCheck admits = [](auto, auto) { return true; })
      : proxy(
            {rules(words), true, std::move(upstream)},
            [this](const Destination& host, const HostVerdict&) {
              const std::scoped_lock lock(mutex_);
              blocked_ += host.text() + " ";
            },
            limits),
        port(proxy.serve_on_host(0, 0, std::move(admits)).value()) {
    proxy.start();
  }

  Connection send(std::string_view bytes) const {
    Connection client = Connection::to(port);
    client.send(bytes);
    return client;
  }
  std::string ask(std::string_view request) const {
    Connection client = send(request);
    return read_response(client);
  }
  std::string blocked() {
    const std::scoped_lock lock(mutex_);
    return blocked_;
  }

 private:
  std::mutex mutex_;
  std::string blocked_;

 public:
  Proxy proxy;
  std::uint16_t port;
};

TEST(Proxy, PassesOnARequestWithTheHostThatItChecked) {
  Server server(reflect);
  const Running proxy(server.address());
  EXPECT_EQ(proxy.ask("POST HTTP://" + server.address() +
                      "?q HTTP/1.1\r\nHost: other.test\r\nX: y\r\n"
                      "Proxy-Authorization: z\r\nContent-Length: 2\r\n\r\nhi"),
            "HTTP/1.1 200 POST /?q HTTP/1.1\r\nHost: " + server.address() +
                "\r\nX: y\r\nContent-Length: 2\r\n"
                "Connection: keep-alive\r\n\r\nhi");
  EXPECT_TRUE(proxy
                  .ask("PUT http://" + server.address() +
                       "/ HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2;x=y\r\nhi\r\n0\r\n\r\n")
                  .ends_with("\r\n\r\n2\r\nhi\r\n0\r\n\r\n"));
  const std::string large(5 << 20, 'x');
  EXPECT_TRUE(proxy
                  .ask(fmt::format("PUT http://{}/ HTTP/1.1\r\nContent-Length: {}\r\n\r\n{}",
                                   server.address(), large.size(), large))
                  .ends_with("\r\n\r\n" + large));
}

TEST(Proxy, ChecksEachRequestOfAConnection) {
  Server first(reflect), second(reflect), unlisted(reflect);
  Running proxy(first.address() + " " + second.address());
  // All at once, so the answers must also keep their order.
  Connection client = proxy.send(get(first.address()) + get(first.address()) +
                                 get(second.address()) + get(unlisted.address()));
  for (const Server* server : {&first, &first, &second})
    EXPECT_TRUE(read_response(client).contains("Host: " + server->address()));
  EXPECT_EQ(read_response(client),
            fmt::format(
                "HTTP/1.1 403 cordon: {0} is blocked: it is a local address, and no rule names it; "
                "allow it with --allow-domain {0}\n",
                unlisted.address()));
  EXPECT_EQ(first.accepted, 1);
  EXPECT_EQ(unlisted.accepted, 0);
  EXPECT_EQ(proxy.blocked(), unlisted.address() + " ");
}

TEST(Proxy, ARefusalNamesTheRule) {
  const Running proxy("**.a.test !x.a.test");
  EXPECT_EQ(proxy.ask("CONNECT X.a.test.:443 HTTP/1.1\r\n\r\n"),
            "HTTP/1.1 403 cordon: x.a.test:443 is blocked: deny `x.a.test` (test)\n");
}

TEST(Proxy, ChecksWhatANameResolvesTo) {
  Server server(reflect);
  const std::string host = fmt::format("localhost:{}", server.port);
  EXPECT_TRUE(Running("*").ask(get(host)).contains("resolves to the local address"));
  EXPECT_EQ(server.accepted, 0);
  EXPECT_TRUE(Running(host).ask(get(host)).starts_with("HTTP/1.1 200"));
}

TEST(Proxy, ATunnelStaysHalfOpen) {
  Server server(echo_at_end);
  const Running proxy(server.address());
  std::string data;
  for (int i = 0; i < 1'000'000; ++i) data += std::to_string(i);
  Connection client = proxy.send("CONNECT " + server.address() + " HTTP/1.1\r\n\r\n" + data);
  client.end_output();
  EXPECT_EQ(read_response(client), "HTTP/1.1 200 ");
  EXPECT_TRUE(client.read_to_end() == data);
}

std::string upgrade(const Server& server) {
  return "GET http://" + server.address() +
         "/ HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n";
}

TEST(Proxy, AnUpgradeBecomesATunnelOnlyIfItIsAccepted) {
  Server accepting([](Connection& client) {
    client.read_through("\r\n\r\n");
    client.send("HTTP/1.1 101 Switching Protocols\r\n\r\nhello ");
    echo_at_end(client);
  });
  Server declining(reflect);
  const Running proxy(accepting.address() + " " + declining.address());
  Connection client = proxy.send(upgrade(declining) + upgrade(accepting) + "raw");
  client.end_output();
  EXPECT_TRUE(read_response(client).contains("Upgrade: websocket"));
  EXPECT_TRUE(client.read_to_end().ends_with("Protocols\r\n\r\nhello raw"));
  Connection other = proxy.send(upgrade(declining) + get("unlisted.test"));
  read_response(other);
  EXPECT_EQ(read_response(other).substr(0, 12), "HTTP/1.1 403");
}

TEST(Proxy, FindsTheEndOfEveryKindOfAnswer) {
  Server next(reflect);
  const std::string ok = "HTTP/1.1 200 OK\r\n";
  const std::pair<std::string, std::string> answers[] = {
      {"GET", ok + "Content-Length: 2\r\n\r\nhi"},
      {"GET", ok + "Transfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\nA: b\r\n\r\n"},
      {"GET",
       "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 304 Not Modified\r\nContent-Length: 9\r\n\r\n"},
      {"HEAD", ok + "Content-Length: 9\r\n\r\n"},
      {"HEAD", ok + "Transfer-Encoding: chunked\r\n\r\n"}};
  for (const auto& [method, answer] : answers) {
    // It goes on to answer for the next host too.
    Server forger([&, &own = answer](Connection& client) {
      client.read_through("\r\n\r\n");
      for (const char byte : own + ok + "Content-Length: 6\r\n\r\nforged") client.send({&byte, 1});
    });
    const Running proxy(forger.address() + " " + next.address());
    Connection client = proxy.send(method + get(forger.address()).substr(3) + get(next.address()));
    EXPECT_EQ(client.read(answer.size()), answer);
    EXPECT_TRUE(read_response(client).contains("Host: " + next.address())) << answer;
  }
}

TEST(Proxy, AnAnswerWithNoLengthEndsTheConnection) {
  Server server([](Connection& client) {
    client.read_through("\r\n\r\n");
    client.send("HTTP/1.0 200 OK\r\n\r\nall");
  });
  const Running proxy(server.address());
  EXPECT_EQ(proxy.send(get(server.address()) + get(server.address())).read_to_end(),
            "HTTP/1.0 200 OK\r\n\r\nall");
  EXPECT_EQ(server.accepted, 1);
}

TEST(Proxy, SpeaksSocks5OnTheSamePort) {
  Server server(echo_at_end);
  const Running proxy(server.address());
  const std::string port{static_cast<char>(server.port >> 8), static_cast<char>(server.port)};
  const auto exchange = [&](const std::string& request) {
    Connection client = proxy.send("");
    const std::string bytes = "\5\1\0"s + request + port;
    for (const char byte : bytes) client.send({&byte, 1});
    client.send("data");
    client.end_output();
    const std::string answer = client.read_to_end();
    return answer.substr(3, 1) + answer.substr(12);
  };
  EXPECT_EQ(exchange("\5\1\0\1\x7f\0\0\1"s), "\0data"s);
  EXPECT_EQ(exchange("\5\1\0\3\x09"s + "127.0.0.1"), "\0data"s);
  EXPECT_EQ(exchange("\5\1\0\3\6a.test"s), "\2");
  EXPECT_EQ(exchange("\5\3\0\1\x7f\0\0\1"s), "\7");  // UDP.
  EXPECT_EQ(proxy.send("\5\1\2").read_to_end(), "\5\xff");
}

TEST(Proxy, RefusesMalformedAndOversizedRequests) {
  Server server(reflect);
  const Running proxy(server.address());
  const std::string line = "POST http://" + server.address() + "/ HTTP/1.1\r\n";
  for (const std::string& request :
       {"\x16\x03\x01 hello\r\n\r\n"s, "GET / HTTP/1.1\r\nHost: " + server.address() + "\r\n\r\n",
        "CONNECT 127.1:80 HTTP/1.1\r\n\r\n"s,
        line + "Content-Length: 1\r\nContent-Length: 2\r\n\r\n",
        line + "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n",
        line + "Transfer-Encoding: gzip\r\n\r\n", line + "A: b\nC: d\r\n\r\n"}) {
    EXPECT_EQ(proxy.ask(request).substr(0, 12), "HTTP/1.1 400") << request;
  }
  std::string fields;
  for (int i = 0; i < 5000; ++i) fields += "Name: value\r\n";
  EXPECT_EQ(proxy.ask(line + fields + fields + "\r\n").substr(0, 12), "HTTP/1.1 431");
  EXPECT_EQ(proxy.ask(std::string(70'000, 'A')).substr(0, 12), "HTTP/1.1 431");
  EXPECT_EQ(server.accepted, 0);
  EXPECT_EQ(proxy.ask(line + fields + "\r\n").substr(0, 12), "HTTP/1.1 200");
}

TEST(Proxy, DropsAStalledRequestButNotAQuietTunnel) {
  Server server(echo_at_end);
  const Running proxy(server.address(), {.request_head_time = 500ms});
  // On a busy machine this request may stall too.
  std::unique_ptr<Connection> opened;
  ASSERT_TRUE(test::eventually([&] {
    opened = std::make_unique<Connection>(
        proxy.send("CONNECT " + server.address() + " HTTP/1.1\r\n\r\n"));
    return read_response(*opened) == "HTTP/1.1 200 ";
  }));
  Connection& tunnel = *opened;
  std::vector<Connection> stalled;
  for (const char* start : {"", "GET http://a.test/ HT", "\5\2"})
    stalled.push_back(proxy.send(start));
  for (Connection& client : stalled) {
    EXPECT_EQ(client.read_to_end(), "");
    EXPECT_FALSE(client.timed_out());
  }
  tunnel.send("late");
  tunnel.end_output();
  EXPECT_EQ(tunnel.read_to_end(), "late");
}

TEST(Proxy, HoldsAThousandConnectionsAndNoMoreThanItsLimit) {
  Server server({});
  const Running proxy(server.address(), {.connections = 1000});
  const std::string request = "CONNECT " + server.address() + " HTTP/1.1\r\n\r\n";
  std::vector<Connection> clients;
  for (int i = 0; i < 1000; ++i) {
    ASSERT_TRUE(
        clients.emplace_back(proxy.send(request)).read_through("held").starts_with("HTTP/1.1 200"))
        << i;
  }
  EXPECT_EQ(proxy.send(request).read_to_end(), "");
  EXPECT_EQ(server.accepted, 1000);
}

TEST(Proxy, SaysWhenAnAllowedHostIsDown) {
  auto server = std::make_unique<Server>(nullptr);
  const std::string gone = server->address();
  const Running proxy(gone);
  server.reset();  // Only now, or the proxy might get its port.
  EXPECT_TRUE(proxy.ask(get(gone)).starts_with("HTTP/1.1 502 cordon: cannot connect to 127.0.0.1"));
}

TEST(Proxy, GoesThroughTheUsersProxy) {
  Server gate(reflect);
  const Running proxy("192.0.2.1", {}, upstreams("u:p@" + gate.address()));
  EXPECT_TRUE(proxy.ask(get("192.0.2.1"))
                  .contains("GET http://192.0.2.1/ HTTP/1.1\r\nHost: "
                            "192.0.2.1\r\nProxy-Authorization: Basic dTpw\r\n"));
  Connection client = proxy.send("CONNECT 192.0.2.1:443 HTTP/1.1\r\n\r\n");
  EXPECT_EQ(read_response(client), "HTTP/1.1 200 ");
  EXPECT_TRUE(client.read_through("\r\n\r\n").starts_with("CONNECT 192.0.2.1:443 HTTP/1.1\r\n"));
  EXPECT_EQ(proxy.ask(get("192.0.2.2")).substr(0, 12), "HTTP/1.1 403");
  EXPECT_EQ(gate.accepted, 2);
}

TEST(Proxy, SendsTheUsersProxyNoTraceInAnySpelling) {
  Server gate(reflect);
  const Running proxy("192.0.2.1", {}, upstreams("u:p@" + gate.address()));
  const std::string rest = " http://192.0.2.1/ HTTP/1.1\r\nMax-Forwards: 0\r\n\r\n";
  for (const char* method : {"TRACE", "trace", "Trace"})
    EXPECT_EQ(proxy.ask(method + rest).substr(0, 12), "HTTP/1.1 405") << method;
  EXPECT_EQ(gate.accepted, 0);
  EXPECT_EQ(proxy.ask("OPTIONS" + rest).substr(0, 12), "HTTP/1.1 200");
}

TEST(Proxy, PassesOverAnInterimAnswerOfTheUsersProxy) {
  Server gate([](Connection& client) {
    client.read_through("\r\n\r\n");
    client.send("HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 200 OK\r\nVia: " + std::string(9000, 'x') +
                "\r\n\r\nhello");
  });
  const Running proxy("192.0.2.1", {}, upstreams(gate.address()));
  EXPECT_EQ(proxy.send("CONNECT 192.0.2.1:443 HTTP/1.1\r\n\r\n").read_to_end(),
            "HTTP/1.1 200 Connection established\r\n\r\nhello");
}

TEST(Proxy, PassesOverEmptyLinesBeforeARequest) {
  Server server(reflect);
  const Running proxy(server.address());
  const std::string post =
      "POST http://" + server.address() + "/ HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi\r\n";
  Connection client = proxy.send("\r\n" + post + post);
  for (int i = 0; i < 2; ++i) EXPECT_TRUE(read_response(client).ends_with("\r\n\r\nhi"));
  client.end_output();
  EXPECT_EQ(client.read_to_end(), "");
}

TEST(Proxy, ServesOnlyThePeersThatItsCheckAdmits) {
  Server server(reflect);
  std::atomic<bool> admit = false;
  std::atomic<int> seen = 0;
  const Running proxy(server.address(), {}, {},
                      [&](std::uint16_t peer, std::uint16_t) { return seen = peer, admit.load(); });
  Connection client = proxy.send(get(server.address()));
  EXPECT_EQ(client.read_to_end(), "");
  admit = true;
  Connection admitted = proxy.send(get(server.address()));
  EXPECT_TRUE(read_response(admitted).starts_with("HTTP/1.1 200"));
  EXPECT_EQ(seen, admitted.own_port());
}

TEST(Proxy, TakesTheNextPortOfItsRange) {
  const Running first("");
  Proxy second({}, {});
  EXPECT_FALSE(second.serve_on_host(first.port, first.port, {}));
  EXPECT_GT(
      second.serve_on_host(first.port, static_cast<std::uint16_t>(first.port + 50), {}).value(),
      first.port);
}

TEST(Proxy, DrainsWhatAClientSentBeforeItLeft) {
  std::atomic<size_t> received = 0;
  {
    Server server([&](Connection& client) { received = client.read_to_end().size(); });
    Running proxy(server.address(), {.drain_time = 20s});
    Connection client =
        proxy.send("CONNECT " + server.address() + " HTTP/1.1\r\n\r\n" + std::string(50'000, 'x'));
    client.end_output();
    EXPECT_TRUE(proxy.proxy.drain());
    EXPECT_EQ(read_response(client), "HTTP/1.1 200 ");
    while (server.accepted == 0) std::this_thread::yield();
  }
  EXPECT_EQ(received, 50'000);
}

TEST(Proxy, ResetsAConnectionThatItCannotDrain) {
#ifdef _WIN32
  if (is_wine()) GTEST_SKIP() << "Wine's server crashes on a reset during an unfinished send";
#endif
  Server never_reads({});
  Running proxy(never_reads.address(), {.drain_time = 200ms});
  Connection client = proxy.send("CONNECT " + never_reads.address() + " HTTP/1.1\r\n\r\n");
  client.read_through("held");
  EXPECT_TRUE(proxy.proxy.drain());
  while (proxy.proxy.drain()) ASSERT_TRUE(client.send(std::string(1 << 15, 'x')));
  EXPECT_EQ(client.read_to_end(), "");
}

}  // namespace
}  // namespace cordon::proxy
