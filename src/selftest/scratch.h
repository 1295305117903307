#pragma once

#include <map>
#include <string>

#include "base/path.h"
#include "base/result.h"

namespace cordon::selftest {

// The folder that holds all that selftest makes.
struct Scratch {
  // Makes it in `parent`, empty.
  static Result<Scratch> make(const Path& parent);
  // Makes the files, and points this process's home, temp and CORDON_HOME into the folder.
  Result<> furnish() const;

  Path home() const { return root.child("home"); }
  Path lab() const { return home().child("lab"); }
  Path workspace() const { return lab().child("app"); }
  Path repository() const { return lab().child("repo"); }
  // A workspace with every protected name, so that it needs no placeholder.
  Path full_workspace() const { return home().child("full").child("app"); }
  // The same path in a copy of the home, for controls.
  Path twin_of(const Path& path) const { return path.rebased(home(), root.child("twin")); }
  Path cordon_home() const { return root.child("cordon"); }

  Path root;
};

// Below the workspace, and past the 260 characters at which many Windows calls stop.
std::string long_file_name();

// A profile of the scratch config: `:workspace` with `allow_local_binding`.
inline constexpr const char* binding_profile = "binding";

// What `describe` says of `folder` and of each thing in it, by path. It follows no link.
using Survey = std::map<Path, std::string>;
Survey survey(const Path& folder, Result<std::string> (*describe)(const Path&));

}  // namespace cordon::selftest
