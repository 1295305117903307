#pragma once

#include <vector>

#include "base/result.h"
#include "cordon/streams.h"
#include "windows/plan/acl.h"
#include "windows/plan/sid.h"
#include "windows/plan/token_plan.h"

// Between the portable SIDs and the system's. `acl_bytes` and `Descriptor::bytes` give what a PACL
// and a PSECURITY_DESCRIPTOR point to.
namespace cordon::windows {

// A PSID that lives as long as `sid`, for calls that only read it.
void* native(const Sid& sid);

// Copies a valid PSID.
Sid from_native(void* sid);

// What GetTokenInformation gives for a TOKEN_INFORMATION_CLASS. The token needs TOKEN_QUERY.
Result<std::vector<char>> token_information(RawHandle token, int information_class);

Result<Sid> token_user(RawHandle token);
Result<Sid> token_integrity(RawHandle token);

// The token's restricting SIDs.
Result<std::vector<Sid>> restricting_sids(RawHandle token);

// The token's groups, less the deny-only ones.
Result<std::vector<Sid>> groups_with_rights(RawHandle token);

Result<Handle> open_token(RawHandle process, unsigned long access);

// The SECURITY_INFORMATION `parts` of an object that is open with READ_CONTROL.
Result<Descriptor> descriptor_of(RawHandle object, unsigned long parts);

// Of a kernel object or a window station, as it stands: nothing is inherited or passed on.
Result<std::optional<Acl>> dacl_of(RawHandle object);
Result<> set_dacl(RawHandle object, const Acl& dacl);

// Fails at Low integrity, and outside any logon session's group, as a few services are.
Result<Identity> current_identity();

}  // namespace cordon::windows
