#include "policy/cargo_home.h"

#include <algorithm>
#include <set>

#include "base/text.h"

namespace cordon {
namespace {

constexpr size_t max_lock_size = 16 << 20;
constexpr size_t short_revision = 7;  // A checkout's folder has at least this much of its commit.

struct Locked {
  std::vector<std::string> downloads;  // How the name of each begins in cargo's cache.
  bool only_crates_io = true;
};

FileKind kind_of(const Path& path, FileView& files) { return files.peek(path).kind; }

bool would_lose_config(const Path& home, const Path& cwd, FileView& files) {
  // Cargo also reads `.cargo` in every folder above its working directory.
  if (home.name() == ".cargo" && home.parent().contains(cwd)) return false;
  return kind_of(home.child("config.toml"), files) != FileKind::missing ||
         kind_of(home.child("config"), files) != FileKind::missing;
}

// Cargo writes this file itself: one key a line, and `source` after `name` and `version`.
Locked parse_lock(std::string_view text) {
  Locked locked;
  std::string_view name;
  std::string_view version;
  for (const std::string_view line : split(text, "\r\n")) {
    const auto parts = split(line, "\"");
    if (parts.size() != 2) continue;
    const std::string_view value = parts[1];
    if (parts[0] == "name = ") name = value;
    if (parts[0] == "version = ") version = value;
    if (parts[0] != "source = ") continue;
    locked.only_crates_io &= value == "registry+https://github.com/rust-lang/crates.io-index";
    locked.downloads.push_back(value.starts_with("git+")
                                   ? std::string(value.substr(value.rfind('#') + 1, short_revision))
                                   : fmt::format("{}-{}.crate", name, version));
    name = version = {};
  }
  return locked;
}

std::optional<Locked> find_lock(const Policy& policy, FileView& files) {
  for (Path folder = policy.cwd; !folder.is_root(); folder = folder.parent()) {
    const Path file = folder.child("Cargo.lock");
    if (kind_of(file, files) == FileKind::file && policy.decide(file).access != Access::deny)
      return parse_lock(files.read(file, max_lock_size).value_or(""));
  }
  return std::nullopt;
}

std::set<std::string> downloads_in(const Path& home, FileView& files) {
  std::set<std::string> names;
  for (const Path& folder :
       {home.child("registry").child("cache"), home.child("git").child("checkouts")}) {
    const auto found = files.resolve(folder);
    if (!found) continue;
    std::vector<Path> sources;
    static_cast<void>(files.list(found->path, [&](std::string_view name, FileKind /*kind*/) {
      sources.push_back(found->path.child(name));
    }));
    for (const Path& source : sources) {
      static_cast<void>(files.list(
          source, [&](std::string_view name, FileKind /*kind*/) { names.emplace(name); }));
    }
  }
  return names;
}

}  // namespace

bool needs_cargo_home(const Path& home, const Policy& policy, bool online, FileView& files) {
  if (would_lose_config(home, policy.cwd, files)) return true;
  const std::optional<Locked> locked = find_lock(policy, files);
  // Other sources may take credentials, which the command does not have.
  if (!locked || (online && locked->only_crates_io)) return false;
  const std::set<std::string> present = downloads_in(home, files);
  return std::ranges::all_of(locked->downloads, [&](const std::string& start) {
    const auto found = present.lower_bound(start);
    return found != present.end() && found->starts_with(start);
  });
}

}  // namespace cordon
