#include "windows/plan/program_lookup.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/ascii.h"
#include "base/text.h"

namespace cordon::windows {
namespace {

// All that starts without a file association, in the order of the default PATHEXT.
constexpr std::array<std::string_view, 4> runnable_extensions{".com", ".exe", ".bat", ".cmd"};

bool has_extension(std::string_view name, std::string_view extension) {
  return name.size() >= extension.size() &&
         std::ranges::equal(name.substr(name.size() - extension.size()), extension, {},
                            ascii_lower);
}

bool is_runnable(std::string_view name) {
  return std::ranges::any_of(runnable_extensions,
                             [&](std::string_view end) { return has_extension(name, end); });
}

// What to append to `name`, in order.
std::vector<std::string_view> endings_for(std::string_view name, const Environment& environment) {
  if (is_runnable(name)) return {""};
  std::vector<std::string_view> endings;
  if (const std::string* listed = environment.find("PATHEXT")) {
    for (const std::string_view entry : split(*listed, "; ")) {
      for (const std::string_view extension : runnable_extensions) {
        if (has_extension(entry, extension)) endings.push_back(extension);
      }
    }
  }
  if (endings.empty()) endings.assign(runnable_extensions.begin(), runnable_extensions.end());
  return endings;
}

// Quotes in PATH protect semicolons. An empty or malformed entry names no folder.
std::vector<Path> search_folders(std::string_view list, const Path& cwd) {
  std::vector<Path> folders;
  std::string entry;
  bool quoted = false;
  for (const char c : std::string(list) + '\0') {
    if (c == '"') {
      quoted = !quoted;
    } else if (c != '\0' && (c != ';' || quoted)) {
      entry += c;
    } else {
      if (const std::string_view text = trim(entry); !text.empty()) {
        if (auto folder = cwd.join(text)) folders.push_back(*std::move(folder));
      }
      entry.clear();
    }
  }
  return folders;
}

// What cannot be examined counts as missing, so that one bad PATH entry hides nothing behind it.
FileKind kind_of(const Path& path, FileView& files) {
  const auto info = files.info(path);
  if (!info) return FileKind::missing;
  if (info->kind != FileKind::link) return info->kind;
  const auto target = files.resolve(path);
  return target ? target->info.kind : FileKind::missing;
}

Failure not_runnable(const Path& path, std::string_view why) {
  return with_kind(ErrorKind::command_not_runnable, fail("cannot run {}: {}", path, why));
}

}  // namespace

bool is_store_app(const Path& path) { return path.key().contains("\\WINDOWSAPPS\\"); }

Result<Path> find_windows_program(std::string_view name, const Environment& environment,
                                  const Path& cwd, const Path& system_folder, FileView& files) {
  const auto not_found = [&](std::string_view why) {
    return with_kind(ErrorKind::command_not_found,
                     fail("cannot find the command `{}`: {}", printable(name), why));
  };
  const bool bare = name.find_first_of("\\/") == std::string_view::npos;
  const auto written = cwd.join(name);
  if (!written) return not_found(printable(written.error().message));
  // `join` would drop what follows the colon, and find another program.
  if (name.find(':', is_absolute(name, PathStyle::windows) ? name.find(':') + 1 : 0) !=
      std::string_view::npos) {
    return not_found("a colon can only follow the drive letter of a full path");
  }
  if (bare && name.find_first_not_of('.') == std::string_view::npos) {
    return not_found("that is not the name of a program");
  }

  std::vector<Path> folders{bare ? system_folder : written->parent()};
  if (const std::string* list = environment.find("PATH"); bare && list != nullptr) {
    folders = search_folders(*list, cwd);
  }
  const std::string stem(written->name());
  const auto endings = endings_for(stem, environment);
  std::optional<Path> store_app;
  for (const Path& folder : folders) {
    for (const std::string_view ending : endings) {
      Path candidate = folder.child(stem + std::string(ending));
      const FileKind kind = kind_of(candidate, files);
      if (kind == FileKind::missing || kind == FileKind::folder) continue;
      if (!bare || !is_store_app(candidate)) return candidate;
      if (!store_app) store_app = std::move(candidate);
    }
  }

  if (store_app) {
    return not_runnable(*store_app,
                        "Store apps do not start in a sandbox; install it from another source");
  }
  for (const Path& folder : folders) {
    const Path exact = folder.child(stem);
    const FileKind kind = kind_of(exact, files);
    if (kind == FileKind::file) {
      return not_runnable(exact, "it is not an .exe, .com, .bat or .cmd; name its interpreter");
    }
    if (kind == FileKind::folder && !bare) return not_runnable(exact, "it is a folder");
  }
  if (!bare) return not_found(fmt::format("{} does not exist", *written));
  return not_found(
      "it is not in PATH; write .\\NAME for a program in the working directory, and cmd /c NAME "
      "for a command of the shell");
}

}  // namespace cordon::windows
