#include "policy/glob_scan.h"

#include <algorithm>
#include <iterator>
#include <limits>
#include <map>
#include <ranges>
#include <set>

#include "base/text.h"

namespace cordon {
namespace {

constexpr size_t max_matches = 80'000;
constexpr std::uint32_t unbounded = std::numeric_limits<std::uint32_t>::max();
// Linux takes paths of 4,095 bytes and names of 255, so below a longer one a match may be
// unnamable.
constexpr size_t max_posix_folder_size = 3800;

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

class Scan {
 public:
  Scan(FileView& files, const std::function<bool(const Path&)>& skip)
      : files_(files), skip_(skip) {}

  Result<GlobScan> run(std::span<const Glob> globs) && {
    for (const Glob& glob : globs) {
      pending_[glob.base].push_back({&glob, 0, glob.max_depth.value_or(unbounded)});
    }
    // In path order a folder comes after all its ancestors, so every glob that reaches it has
    // arrived, and it is listed once.
    while (!pending_.empty()) {
      auto next = pending_.extract(pending_.begin());
      if (!skip_(next.key())) CORDON_TRY(enter(next.key(), std::move(next.mapped())));
      if (matches_.size() > max_matches) {
        return fail("{}: the deny globs match more than {} paths; deny their folder instead",
                    matches_.back().glob->origin, max_matches);
      }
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
  Result<> enter(const Path& folder, Cursors cursors) {
    for (size_t i = 0, count = cursors.size(); i < count; ++i) {
      const Cursor cursor = cursors[i];
      if (cursor.at_any_run())
        cursors.push_back({cursor.glob, cursor.next_name + 1, cursor.depth_left});
    }
    std::ranges::sort(cursors);
    cursors.erase(std::ranges::unique(cursors).begin(), cursors.end());

    const bool folds = folder.style() == PathStyle::windows;
    if (folds || folder.text().size() <= max_posix_folder_size) {
      const size_t before = matches_.size();
      const auto listed = files_.list(folder, [&](std::string_view name, FileKind kind) {
        visit(folder, name, folds ? std::string_view(fold_case(name)) : name, kind, cursors);
      });
      // A folder may be listed and yet not searched.
      if (listed && (matches_.size() == before || files_.info(matches_.back().path))) return {};
      matches_.resize(before);
      CORDON_ASSIGN(const Resolved now, files_.resolve(folder));
      if (!now.closed_folder.empty()) {
        matches_.push_back({now.closed_folder, FileKind::folder, cursors.front().glob});
      }
      if (now.info.kind != FileKind::folder) return {};
    }
    matches_.push_back({folder, FileKind::folder, cursors.front().glob});
    return {};
  }

  void visit(const Path& folder, std::string_view name, std::string_view key, FileKind kind,
             const Cursors& cursors) {
    const bool may_enter = kind == FileKind::folder || kind == FileKind::link;
    Cursors inside;
    for (Cursor cursor : cursors) {
      if (cursor.at_last_name()) {
        if (!matches_name(cursor.pattern(), key)) continue;
        matches_.push_back({folder.child(name), kind, cursor.glob});
        return;
      }
      if (!may_enter || cursor.depth_left == 1) continue;
      if (!cursor.at_any_run()) {
        if (!matches_name(cursor.pattern(), key)) continue;
        ++cursor.next_name;
      }
      if (cursor.depth_left != unbounded) --cursor.depth_left;
      inside.push_back(cursor);
    }
    if (inside.empty()) return;
    Path child = folder.child(name);
    if (kind == FileKind::link && !follow(child, inside)) return;
    std::ranges::copy(inside, std::back_inserter(pending_[std::move(child)]));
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
