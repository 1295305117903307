#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/path.h"
#include "base/result.h"

namespace cordon {

struct Variable {
  std::string name;
  std::string value;

  friend bool operator==(const Variable&, const Variable&) = default;
};

// Variables in their given order. Names ignore case in the Windows style.
class Environment {
 public:
  explicit Environment(PathStyle style = host_path_style) : style_(style) {}

  const std::string* find(std::string_view name) const;
  void set(std::string_view name, std::string_view value);
  void erase(std::string_view name);
  const std::vector<Variable>& variables() const { return variables_; }
  bool operator==(const Environment& other) const { return variables_ == other.variables_; }

 private:
  std::string key(std::string_view name) const;

  PathStyle style_;
  std::vector<Variable> variables_;
  std::unordered_map<std::string, size_t> index_;
};

// The calling process, as data.
struct Host {
  Environment environment;
  Path cwd;
  Path executable;
  Path home;          // HOME or USERPROFILE; without one, the account's.
  Path account_home;  // What the system has on record for the account; may be empty.

  bool operator==(const Host&) const = default;
};

Result<Host> current_host();

}  // namespace cordon
