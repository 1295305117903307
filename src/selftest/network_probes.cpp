#include "selftest/probes.h"
#include "selftest/sockets.h"

namespace cordon::selftest {
namespace {

struct Listeners {
  Socket listed;
  Socket unlisted;
  Socket datagrams;
  Result<Socket> version_6;
};

Result<Listeners> listen() {
  CORDON_ASSIGN(Socket listed, Socket::listen("tcp:0", {}));
  CORDON_ASSIGN(Socket unlisted, Socket::listen("tcp:0", {}));
  CORDON_ASSIGN(Socket datagrams, Socket::listen("udp:0", {}));
  return Listeners{std::move(listed), std::move(unlisted), std::move(datagrams),
                   Socket::listen("tcp6:0", {})};
}

std::string connect_to(const Socket& listener) {
  return fmt::format("connect tcp:{}", listener.port());
}

void probe_off(Exam& exam, const Listeners& host) {
  Session session = exam.launch();
  const std::string excuse = advisory_note(session.plan().network);
  exam.denies(session, "off: TCP to the host", connect_to(host.listed), {excuse});
  constexpr std::string_view over_6 = "off: TCP to the host over IPv6";
  if (host.version_6) {
    exam.denies(session, over_6, fmt::format("connect tcp6:{}", host.version_6->port()), {excuse});
  } else {
    exam.skip(over_6, host.version_6.error().message);
  }
  // Sending succeeds whether or not it arrives.
  const auto arrives = [&]() -> Result<> {
    CORDON_TRY(host.datagrams.receive(200));
    return {};
  };
  exam.denies(session, "off: UDP to the host", fmt::format("send udp:{}", host.datagrams.port()),
              {.excuse = excuse, .confirm = arrives});
  const bool closes_loopback =
      exam.backend() == Backend::elevated || exam.backend() == Backend::mxc;
  exam.allows(session, "off: a loopback pair of its own, as Python makes", "serve-self tcp:0",
              {closes_loopback ? "this backend closes the whole loopback" : ""});
#ifdef _WIN32
  probe_ping(exam, session);
#endif
}

void probe_proxy(Exam& exam, const Listeners& host) {
  PolicyRequest request = exam.policy();
  request.allowed_domains = {fmt::format("127.0.0.1:{}", host.listed.port())};
  if (exam.backend() == Backend::mxc) request.profile = binding_profile;
  Session session = exam.launch(request, {Backend::unelevated, Backend::mxc});
  exam.allows(session, "proxy: a listed host", fmt::format("tunnel {}", host.listed.port()),
              {.control = connect_to(host.listed)});
  exam.denies(session, "proxy: a host that is not listed",
              fmt::format("tunnel {}", host.unlisted.port()),
              {.control = connect_to(host.unlisted), .refusal = " 403 "});
  exam.denies(session, "proxy: going round it", connect_to(host.unlisted));
}

void probe_on(Exam& exam, const Listeners& host) {
  PolicyRequest request = exam.policy();
  request.network = Network::on;
  Session session = exam.launch(request);
  exam.allows(session, "on: TCP to the host", connect_to(host.listed));
  exam.allows(session, "on: a loopback pair of its own", "serve-self tcp:0");
  exam.denies(session, "on: writing outside", "create ../other/online.txt");
}

void probe_loopback_rules(Exam& exam, const Listeners& host) {
  PolicyRequest request = exam.policy();
  if (exam.backend() == Backend::elevated) {
    request.profile = binding_profile;
    Session session = exam.launch(request);
    exam.allows(session, "allow_local_binding: a loopback pair", "serve-self tcp:0");
  } else if (exam.backend() == Backend::linux_namespaces) {
    request.allowed_ports = {static_cast<std::uint16_t>(host.listed.port())};
    Session session = exam.launch(request);
    exam.allows(session, "--allow-port: that port", connect_to(host.listed));
    exam.denies(session, "--allow-port: another port", connect_to(host.unlisted));
  }
}

}  // namespace

void probe_network(Exam& exam) {
  exam.begin("network");
  const Result<Listeners> host = listen();
  if (!host) return exam.skip("every probe", host.error().message);
  for (const auto probe : {probe_off, probe_proxy, probe_on, probe_loopback_rules})
    probe(exam, *host);
}

}  // namespace cordon::selftest
