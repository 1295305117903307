#include "policy/glob_scan.h"

#include <algorithm>
#include <atomic>
#include <deque>
#include <iterator>
#include <limits>
#include <map>
#include <ranges>
#include <set>

#include "base/text.h"
#include "base/work_stack.h"

namespace cordon {
namespace {

constexpr size_t max_matches = 80'000;
constexpr std::uint32_t unbounded = std::numeric_limits<std::uint32_t>::max();
// Linux takes paths of 4,095 bytes and names of 255, so below a longer one a match may be
// unnamable.
constexpr size_t max_posix_folder_size = 3800;

bool is_too_deep(const Path& folder) {
  return folder.style() == PathStyle::posix && folder.text().size() > max_posix_folder_size;
}

// How far one glob has come on entering a folder.
struct Cursor {
  const Glob* glob;
  std::uint32_t next_name;
  std::uint32_t depth_left;

  const std::string& pattern() const { return glob->names[next_name]; }
  bool at_any_run() const { return pattern() == "**"; }
  bool at_last_name() const { return next_name + 1 == glob->names.size(); }
  friend auto operator<=>(const Cursor&, const Cursor&) = default;
};

using Cursors = std::vector<Cursor>;

struct Visit {
  Path path;
  Cursors cursors;
};

// What one folder held that needs more than a listing to settle.
struct Findings {
  Path folder;
  const Glob* glob = nullptr;
  bool listed = false;
  std::vector<GlobMatch> matches;
  std::vector<Visit> links;
  std::vector<Visit> awaited;  // Folders that are pending already.
};

class Scan {
 public:
  Scan(FileView& files, const std::function<bool(const Path&)>& skip)
      : files_(files), skip_(skip) {}

  Result<GlobScan> run(std::span<const Glob> globs) && {
    for (const Glob& glob : globs) {
      pending_[glob.base].push_back({&glob, 0, glob.max_depth.value_or(unbounded)});
    }
    // In path order a base comes after those above it, so every glob that reaches it has arrived,
    // and it is listed once.
    while (!pending_.empty()) {
      auto next = pending_.extract(pending_.begin());
      CORDON_TRY(walk({std::move(next.key()), std::move(next.mapped())}));
    }
    std::set<Path> found;
    for (size_t i = 0; !ways_out_.empty() && i < matches_.size(); ++i)
      found.insert(matches_[i].path);
    GlobScan scan{std::move(matches_)};
    for (const auto& [links, target] : ways_out_ | std::views::reverse) {
      const auto first = found.lower_bound(target);
      if (first == found.end() || !target.contains(*first)) continue;
      found.insert(links.begin(), links.end());
      scan.links.insert(scan.links.end(), links.begin(), links.end());
    }
    return scan;
  }

 private:
  // Threads only list. All that resolves a path comes after, in an order that is always the same.
  Result<> walk(Visit top) {
    std::mutex mutex;
    std::deque<Findings> all;
    std::atomic<size_t> count = matches_.size();
    WorkStack(std::move(top), [&](Visit visit, std::vector<Visit>& more) {
      if (count > max_matches || skip_(visit.path)) return;
      Findings found = enter(std::move(visit), more);
      if (found.listed && found.matches.empty() && found.links.empty() && found.awaited.empty())
        return;
      count += found.listed ? found.matches.size() : 1;
      const std::scoped_lock lock(mutex);
      all.push_back(std::move(found));
    }).run(files_.lists_in_parallel());
    if (count > max_matches) {
      return fail("{}: the deny globs match more than {} paths; deny their folder instead",
                  all.back().glob->origin, max_matches);
    }
    std::ranges::sort(all, {}, &Findings::folder);
    for (; !all.empty(); all.pop_front()) CORDON_TRY(settle(all.front()));
    return {};
  }

  Findings enter(Visit visit, std::vector<Visit>& more) const {
    Cursors& cursors = visit.cursors;
    for (size_t i = 0, count = cursors.size(); i < count; ++i) {
      const Cursor cursor = cursors[i];
      if (cursor.at_any_run())
        cursors.push_back({cursor.glob, cursor.next_name + 1, cursor.depth_left});
    }
    std::ranges::sort(cursors);
    cursors.erase(std::ranges::unique(cursors).begin(), cursors.end());

    Findings found{std::move(visit.path), cursors.front().glob};
    const bool folds = found.folder.style() == PathStyle::windows;
    if (is_too_deep(found.folder)) return found;
    const auto look = [&](std::string_view name, FileKind kind) {
      if (found.matches.size() > max_matches) return;
      Cursors inside =
          match(name, folds ? std::string_view(fold_case(name)) : name, kind, cursors, found);
      if (inside.empty()) return;
      Visit next{found.folder.child(name), std::move(inside)};
      (kind == FileKind::link         ? found.links
       : pending_.contains(next.path) ? found.awaited
                                      : more)
          .push_back(std::move(next));
    };
    found.listed = files_.list(found.folder, std::cref(look)).has_value();
    return found;
  }

  Result<> settle(Findings& found) {
    for (Visit& link : found.links) {
      if (follow(link.path, link.cursors)) found.awaited.push_back(std::move(link));
    }
    for (Visit& next : found.awaited)
      std::ranges::copy(next.cursors, std::back_inserter(pending_[std::move(next.path)]));
    if (found.listed) {
      std::ranges::move(found.matches, std::back_inserter(matches_));
      return {};
    }
    if (!is_too_deep(found.folder)) {
      CORDON_ASSIGN(const Resolved now, files_.resolve(found.folder));
      if (!now.closed_folder.empty())
        matches_.push_back({now.closed_folder, FileKind::folder, found.glob});
      if (now.info.kind != FileKind::folder) return {};
    }
    matches_.push_back({found.folder, FileKind::folder, found.glob});
    return {};
  }

  // Returns the cursors that go on below the entry.
  static Cursors match(std::string_view name, std::string_view key, FileKind kind,
                       const Cursors& cursors, Findings& found) {
    const bool may_enter = kind == FileKind::folder || kind == FileKind::link;
    Cursors inside;
    for (Cursor cursor : cursors) {
      if (cursor.at_last_name()) {
        if (!matches_name(cursor.pattern(), key)) continue;
        found.matches.push_back({found.folder.child(name), kind, cursor.glob});
        return {};
      }
      if (!may_enter || cursor.depth_left == 1) continue;
      if (!cursor.at_any_run()) {
        if (!matches_name(cursor.pattern(), key)) continue;
        ++cursor.next_name;
      }
      if (cursor.depth_left != unbounded) --cursor.depth_left;
      inside.push_back(cursor);
    }
    return inside;
  }

  // Turns `link` into its target, and keeps the cursors that have not been there by a link before.
  bool follow(Path& link, Cursors& cursors) {
    const auto target = files_.resolve(link);
    if (!target || target->info.kind != FileKind::folder) return false;
    // Going up again is a cycle, and would make a glob from the root of any other.
    std::erase_if(cursors, [&](const Cursor& cursor) {
      const auto& names = cursor.glob->names;
      const bool recursive =
          std::find(names.begin() + cursor.next_name, names.end(), "**") != names.end();
      return (recursive && (target->path.contains(link) || target->path.is_root())) ||
             !followed_.emplace(target->path, cursor).second;
    });
    if (!cursors.empty() && !cursors.front().glob->base.contains(target->path))
      ways_out_.emplace_back(target->links, target->path);
    link = target->path;
    return !cursors.empty();
  }

  FileView& files_;
  const std::function<bool(const Path&)>& skip_;
  std::map<Path, Cursors> pending_;
  std::set<std::pair<Path, Cursor>> followed_;
  std::vector<std::pair<std::vector<Path>, Path>> ways_out_;  // Links, and where they led.
  std::vector<GlobMatch> matches_;
};

}  // namespace

Result<GlobScan> scan_globs(std::span<const Glob> globs, FileView& files,
                            const std::function<bool(const Path&)>& skip) {
  return Scan(files, skip).run(globs);
}

}  // namespace cordon
