#pragma once

#include <string>
#include <vector>

#include "windows/plan/acl.h"
#include "windows/plan/token_plan.h"

// The rules of Windows' access check that cordon's plans rely on. The tests hold their model of it
// to these cases, and selftest holds Windows to them.
namespace cordon::selftest {

struct AccessCase {
  std::string name;
  windows::Descriptor object;  // A file's.
  // Derived from a token of `user`, Everyone and Authenticated Users.
  windows::TokenPlan token;
  windows::Mask wanted = 0;
  bool granted = false;
};

std::vector<AccessCase> access_cases(const windows::Sid& user);

}  // namespace cordon::selftest
