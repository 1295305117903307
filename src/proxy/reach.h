#pragma once

#include "proxy/link.h"

namespace cordon::proxy {

// Why a request ends without reaching its host.
struct Refusal {
  int status;
  std::string reason;
};
using Attempt = std::expected<void, Refusal>;

inline std::unexpected<Refusal> refuse(int status, std::string reason) {
  return std::unexpected(Refusal{status, std::move(reason)});
}

// The one way to a server: connects `link.outside` to it, or to the user's proxy. A name is judged
// before it is looked up, since a lookup is a message too, and only an address that was judged is
// connected to. `early_answer` gets what came through a `tunnel` along with that proxy's answer.
Task<Attempt> reach(Link& link, const Destination& destination, bool tunnel,
                    std::string& early_answer);

// The header line that logs in to the user's proxy. Empty if it needs none.
std::string authorization(const Upstream& upstream);

}  // namespace cordon::proxy
