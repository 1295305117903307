#pragma once

#include <string>

#include "base/path.h"
#include "windows/plan/acl.h"

namespace cordon::selftest {

// The owner, the DACL with whether it is protected, and the labels.
std::string sddl_of(const windows::Descriptor& descriptor);

Result<> make_folder_with(const Path& folder, const std::string& sddl);

}  // namespace cordon::selftest
