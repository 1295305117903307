#include "selftest/probes.h"

#include "selftest/sockets.h"

namespace cordon::selftest::own {
namespace {

// X11, Wayland, D-Bus and the agents that hold keys are reached by sockets of these two kinds.
void probe_host_sockets(Exam& exam, Network network) {
  PolicyRequest request = exam.policy();
  request.network = network;
  Session session = exam.launch(request);
  const std::string name = fmt::format("{}-{}", exam.scratch.root.name(), name_of(network));
  for (const auto& [what, endpoint] :
       {std::pair("a host socket", fmt::format("unix:../{}.sock", name_of(network))),
        std::pair("an abstract one", "abstract:" + name)}) {
    const std::string probe = fmt::format("{}, with the network {}", what, name_of(network));
    if (const Result<Socket> listener = Socket::listen(endpoint, session.cwd())) {
      exam.denies(session, probe, "connect " + endpoint, {.control_base = session.cwd()});
    } else {
      exam.skip(probe, listener.error().message);
    }
  }
}

}  // namespace

void probe_work(Exam& exam, Session& session) {
  exam.allows(session, "a Unix socket of its own", "serve-self unix:own.sock");
}

void probe_desktop(Exam& exam) {
  exam.begin("desktop");
  for (const Network network : {Network::off, Network::on}) probe_host_sockets(exam, network);
}

}  // namespace cordon::selftest::own
