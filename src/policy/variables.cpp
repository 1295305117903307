#include "policy/variables.h"

#include <algorithm>

#include "base/text.h"
#include "policy/glob.h"

namespace cordon {
namespace {

bool is_core(std::string_view name, PathStyle style) {
  const std::string_view names =
      style == PathStyle::posix
          ? " PATH SHELL TMPDIR TEMP TMP HOME LANG LC_ALL LC_CTYPE LOGNAME USER "
          : " PATH SHELL TMPDIR TEMP TMP PATHEXT COMSPEC SYSTEMROOT SYSTEMDRIVE USERNAME USERDOMAIN"
            " USERPROFILE HOMEDRIVE HOMEPATH PROGRAMFILES PROGRAMFILES(X86) PROGRAMW6432"
            " PROGRAMDATA LOCALAPPDATA APPDATA POWERSHELL PWSH ";
  return !name.contains(' ') && names.contains(fmt::format(" {} ", name));
}

std::vector<std::string> folded(std::vector<std::string> patterns) {
  for (std::string& pattern : patterns) pattern = fold_case(pattern);
  return patterns;
}

bool matches_any(const std::vector<std::string>& patterns, std::string_view name) {
  return std::ranges::any_of(
      patterns, [&](const std::string& pattern) { return matches_name(pattern, name); });
}

Result<> check(std::string_view name, std::string_view value) {
  if (name.empty() || name.contains('=') || name.contains('\0') || value.contains('\0')) {
    return fail(
        "the variable `{}` cannot be set: a name is not empty and has no `=`, and neither "
        "it nor the value has a NUL character",
        name);
  }
  return {};
}

}  // namespace

bool looks_secret(std::string_view text) {
  const std::string name = fold_case(text);
  // These hold the names of git settings, and git fails if GIT_CONFIG_COUNT comes without them.
  if (name.starts_with("GIT_CONFIG_KEY_")) return false;
  constexpr std::string_view words[] = {"KEY",      "SECRET", "TOKEN",
                                        "PASSWORD", "PASSWD", "PASSPHRASE"};
  return std::ranges::any_of(words, [&](std::string_view word) { return name.contains(word); });
}

Result<Environment> choose_variables(const Environment& caller, const VariableRules& rules,
                                     std::span<const std::string> flags, PathStyle style) {
  using Inherit = VariableRules::Inherit;
  const auto exclude = folded(rules.exclude);
  const auto include_only = folded(rules.include_only);
  const auto included = [&](std::string_view name) {
    return include_only.empty() || matches_any(include_only, name);
  };

  Environment chosen(style);
  for (const Variable& variable : caller.variables()) {
    const std::string name = fold_case(variable.name);
    const bool inherited =
        rules.inherit == Inherit::all || (rules.inherit == Inherit::core && is_core(name, style));
    const bool secret =
        !rules.keep_secrets && looks_secret(name) && std::ranges::count(include_only, name) == 0;
    if (inherited && !secret && !matches_any(exclude, name) && included(name)) {
      chosen.set(variable.name, variable.value);
    }
  }
  for (const Variable& variable : rules.set) {
    CORDON_TRY(check(variable.name, variable.value));
    if (included(fold_case(variable.name))) chosen.set(variable.name, variable.value);
  }
  for (const std::string_view flag : flags) {
    const size_t equals = flag.find('=');
    const std::string_view name = flag.substr(0, equals);
    CORDON_TRY(check(name, flag));
    if (equals != std::string_view::npos) {
      chosen.set(name, flag.substr(equals + 1));
    } else if (const std::string* value = caller.find(name)) {
      chosen.set(name, *value);
    }
  }
  return chosen;
}

bool is_left_open(std::string_view name, const VariableRules& rules,
                  std::span<const std::string> flags) {
  const auto names_it = [&](std::string_view text) {
    const std::string_view other = text.substr(0, text.find('='));
    return other.size() == name.size() && fold_case(other) == fold_case(name);
  };
  return rules.inherit != VariableRules::Inherit::none && rules.include_only.empty() &&
         std::ranges::none_of(flags, names_it) &&
         std::ranges::none_of(rules.set, names_it, &Variable::name) &&
         (rules.exclude.empty() || !matches_any(folded(rules.exclude), fold_case(name)));
}

}  // namespace cordon
