#pragma once

#include "hint/hint.h"

namespace cordon {

// What a command said of a path.
enum class Complaint { read_only, denied, missing, no_connection, unknown };

// Tells which rule stood between a command and a path that it named.
class PathHints {
 public:
  PathHints(const Launched& launch, FileView& files) : launch_(launch), files_(files) {}

  // `given` says that the caller wrote the name, and not only the command.
  std::optional<Hint> about(std::string_view name, Complaint complaint, bool given);

 private:
  struct Target {
    Path path;
    const Rule* rule;
    std::optional<FileKind> kind;  // Not known of what is hidden.
  };

  std::optional<Target> locate(std::string_view name);
  FileKind kind_of(const Path& path);
  std::optional<Hint> hidden(const Target& target, Complaint complaint) const;
  std::optional<Hint> in_private_tmp(const Target& target);
  Hint read_only(const Target& target);
  std::optional<Hint> protected_git(const Target& target);

  const Launched& launch_;
  FileView& files_;
  size_t looks_left_ = 200;
};

}  // namespace cordon
