#include "windows/elevated/peer_check.h"

#include <windows.h>

#include <algorithm>

#include "windows/win32/loopback_peer.h"
#include "windows/win32/security.h"

namespace cordon::windows {

bool is_peer_of_launch(std::uint16_t peer_port, std::uint16_t own_port, RawHandle job,
                       const Sid& launch, bool skip_enforcement_check) {
  const Handle process = open_peer_in_job(peer_port, own_port, job);
  if (!process) return false;
  const Result<Handle> token = open_token(process.get(), TOKEN_QUERY);
  if (!token) return false;
  if (!::IsTokenRestricted(token->get())) return skip_enforcement_check;
  const auto restricting = restricting_sids(token->get());
  return restricting && std::ranges::count(*restricting, launch) > 0;
}

}  // namespace cordon::windows
