#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/host.h"

namespace cordon {

// `[shell_environment_policy]`. Patterns use `*` and `?` and ignore case.
struct VariableRules {
  enum class Inherit { all, core, none };

  Inherit inherit = Inherit::all;
  bool keep_secrets = false;
  std::vector<std::string> exclude;
  std::vector<Variable> set;
  std::vector<std::string> include_only;
};

// Whether the name of a variable or an option suggests a key, token or password.
bool looks_secret(std::string_view text);

// The command's variables. Each of `flags` is NAME or NAME=VALUE, and overrides the rules.
Result<Environment> choose_variables(const Environment& caller, const VariableRules& rules,
                                     std::span<const std::string> flags, PathStyle style);

// Whether cordon may give the variable a value of its own: no flag names it, and the rules do not
// set it, exclude it, or list all that the command gets.
bool is_left_open(std::string_view name, const VariableRules& rules,
                  std::span<const std::string> flags);

}  // namespace cordon
