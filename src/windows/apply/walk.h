#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "windows/apply/composer.h"
#include "windows/apply/journal.h"
#include "windows/apply/machine.h"

namespace cordon::windows {

// An object that could not be made to match the journal.
struct Shortfall {
  Path path;
  std::string reason;
  std::vector<const Entry*> missing;  // What it, or what is below it, may lack.
  bool keeps_old = false;             // It still holds ACEs that should have gone.
  bool is_closed = false;             // It could not be opened.
};

// Makes the objects that some entries reach hold just what the journal says. Adding, repairing,
// rolling back and cleaning are all this one walk, which can be repeated after any interruption.
//
// Windows could spread an ACE by itself, but it would show no progress, name no object that it
// missed, and rewrite other people's inherited ACEs beyond undoing.
class Walk {
 public:
  Walk(Machine& machine, const Journal& journal, const Composer& composer, Sid user, Notify notify);

  std::vector<Shortfall> run(const std::set<Entry>& changed);
  // ACEs that stay on a file because another of its names may need them. No entry may cover them.
  const std::set<Entry>& strays() const { return strays_; }

 private:
  using Entries = std::vector<const Entry*>;

  // A file with several names, of which some were met.
  struct Linked {
    Path path;
    Entries inherited;
    std::uint64_t names_met = 0;
    bool alike = true;
    bool settled = false;
  };

  Result<FileInfo> examine(const Path& path, Node& node) const;
  const Entries& passed_down(const Path& folder);
  std::vector<Wanted> reaching(const Path& path, const FileInfo& info, const Descriptor& descriptor,
                               const Entries& inherited) const;
  void visit(const Path& path, Node& node, const Entries& inherited, int levels);
  void withhold_grants(const Path& path, const FileInfo& info, const Descriptor& descriptor,
                       std::vector<Wanted>& wanted);
  void settle_linked(const Path& path, const FileInfo& info, const Descriptor& descriptor,
                     std::vector<Wanted>& wanted);
  Result<> store(Node& node, const Descriptor& current, const Descriptor& wanted);

  Machine& machine_;
  const Composer& composer_;
  Sid user_;
  Notify notify_;
  std::map<Path, Entries> by_path_;
  std::map<Sid, Entries> by_trustee_;
  std::map<Path, Entries> passed_down_;
  std::map<std::array<std::uint64_t, 3>, Linked> linked_;
  std::vector<Shortfall> shortfalls_;
  std::set<Entry> strays_;
  Path top_;
  size_t visited_ = 0;
};

// Names the owner, the missing right and the repair, for an object whose DACL cannot be changed.
std::string explain_unchangeable(Machine& machine, const Path& path, const Descriptor& descriptor,
                                 const Sid& user);

}  // namespace cordon::windows
