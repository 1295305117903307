#include "policy/caches.h"

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "policy/cargo_home.h"

namespace cordon {
namespace {

// What these keep in the XDG cache was installed there, and could not be made again offline.
constexpr std::pair<const char*, const char*> installations[] = {
    {"COREPACK_HOME", "node/corepack"},
    {"CYPRESS_CACHE_FOLDER", "Cypress"},
    {"DENO_DIR", "deno"},
    {"HF_HOME", "huggingface"},
    {"PLAYWRIGHT_BROWSERS_PATH", "ms-playwright"},
    {"POETRY_CACHE_DIR", "pypoetry"},
    {"PRE_COMMIT_HOME", "pre-commit"},
    {"TORCH_HOME", "torch"}};

std::string file_url(const Path& path) {
  const bool windows = path.style() == PathStyle::windows;
  std::string url = windows ? "file:///" : "file://";
  for (const char c : path.text()) {
    const auto byte = static_cast<unsigned char>(windows && c == '\\' ? '/' : c);
    const bool plain = (byte < 0x80 && std::isalnum(byte)) || byte == '/' || byte == ':';
    url += plain ? std::string(1, static_cast<char>(byte)) : fmt::format("%{:02X}", byte);
  }
  return url;
}

Path below(const Path& folder, std::string_view names) {
  return folder.join(names).value_or(folder);
}

class Caches {
 public:
  Caches(const Path& temp, const MaySet& may_set, FileView& files, Policy& policy)
      : may_set_(may_set),
        files_(files),
        policy_(policy),
        windows_(temp.style() == PathStyle::windows),
        own_(temp.child(name_for(policy))),
        downloads_(policy.temp.child(own_.name()).child("downloads")),
        has_downloads_(exists(downloads_)),
        is_node_project_(exists(policy.cwd.child("package.json"))) {
    for (const auto& [path, rule] : policy.rules) {
      if (rule.role == Role::written && rule.access != Access::deny &&
          std::ranges::count(policy.workspaces, path) == 0) {
        grants_.push_back(&path);
      }
    }
  }

  void provide() {
    const Path users = windows_ ? place("LOCALAPPDATA", policy_.home, "AppData/Local")
                                : place("XDG_CACHE_HOME", policy_.home, ".cache");
    // Where it moves, tools follow unless their own variable holds them.
    const bool moved = !windows_ && move("XDG_CACHE_HOME", users, own_);
    if (moved) {
      for (const auto& [variable, name] : installations) {
        if (!value_of(variable) && may_set_(variable)) set(variable, below(users, name));
      }
    }
    const auto follow = [&](const char* variable, const char* name, const char* on_windows) {
      if (moved && !value_of(variable)) return;
      move(variable, place(variable, users, windows_ ? on_windows : name), own_.child(name));
    };
    follow("PIP_CACHE_DIR", "pip", "pip/Cache");
    follow("UV_CACHE_DIR", "uv", "uv/cache");
    follow("GOCACHE", "go-build", "go-build");
    provide_ccache(users);
    provide_npm(users);

    if (policy_.network == Network::off && !has_downloads_ && !is_node_project_) return;
    provide_cargo();
    provide_go();
    const Path data = windows_ ? users : place("XDG_DATA_HOME", policy_.home, ".local/share");
    provide_pnpm(data);
    provide_yarn(data);
  }

 private:
  static std::string name_for(const Policy& policy) {
    return fmt::format("{}{}", cache_folder, writes_workspace(policy) ? "" : "-read-only");
  }

  void provide_ccache(const Path& users) {
    const bool old_place = !value_of("CCACHE_DIR") && is_opened(policy_.home.child(".ccache"));
    if (!old_place) move("CCACHE_DIR", place("CCACHE_DIR", users, "ccache"), own_.child("ccache"));
    // Wherever its cache is, it would put temporary files in /run/user.
    if (!windows_ && !value_of("CCACHE_TEMPDIR") && may_set_("CCACHE_TEMPDIR"))
      set("CCACHE_TEMPDIR", own_.child("ccache-tmp"));
  }

  void provide_npm(const Path& users) {
    constexpr const char* lower = "npm_config_cache";
    constexpr const char* upper = "NPM_CONFIG_CACHE";
    if (!value_of(lower) && !value_of(upper) && project_names_npm_cache()) return;
    const char* const variable = value_of(upper) && !value_of(lower) ? upper : lower;
    const Path usual =
        windows_ ? place(variable, users, "npm-cache") : place(variable, policy_.home, ".npm");
    if (move(variable, usual, own_.child("npm")) && value_of(upper)) set(upper, own_.child("npm"));
  }

  // The variable would override the project's own choice.
  bool project_names_npm_cache() {
    const std::string settings = is_node_project_ ? read(policy_.cwd.child(".npmrc")) : "";
    return std::ranges::any_of(split(settings, "\n"), [](std::string_view line) {
      return trim(line.substr(0, line.find('='))) == "cache";
    });
  }

  // Whether the user's store has nothing that a launch without the registry could miss.
  bool is_unused(const Path& users) const {
    return is_node_project_ && !users.empty() && !exists(users);
  }

  void provide_pnpm(const Path& data) {
    const Path users = place("PNPM_HOME", data, "pnpm");
    if (!reaches("registry.npmjs.org")) {
      if (!has_filled("pnpm") && !is_unused(users)) return;
      // It would empty a node_modules that came from another store, and could not fill it again.
      const Path record = below(policy_.cwd, "node_modules/.modules.yaml");
      if (exists(record) && !read(record).contains(cache_folder)) return;
    }
    move("PNPM_HOME", users, store("pnpm"));
  }

  void provide_yarn(const Path& data) {
    const bool in_data = windows_ || value_of("XDG_DATA_HOME");
    const Path users = in_data ? place("YARN_GLOBAL_FOLDER", data, "yarn")
                               : place("YARN_GLOBAL_FOLDER", policy_.home, ".yarn");
    if (reaches("registry.yarnpkg.com") || has_filled("yarn") || is_unused(users))
      move("YARN_GLOBAL_FOLDER", users, store("yarn"));
  }

  void provide_cargo() {
    const bool online = reaches("static.crates.io");
    if (!online && !has_filled("cargo/registry") && !has_filled("cargo/git")) return;
    const Path users = place("CARGO_HOME", policy_.home, ".cargo");
    if (!users.empty() && !needs_cargo_home(users, policy_, online, files_))
      move("CARGO_HOME", users, store("cargo"));
  }

  void provide_go() {
    const bool online = reaches("proxy.golang.org");
    if (!online && !has_filled("go")) return;
    // Private modules take credentials to fetch again, and what `go env -w` set must hold.
    const Path config = windows_ ? place("APPDATA", policy_.home, "AppData/Roaming")
                                 : place("XDG_CONFIG_HOME", policy_.home, ".config");
    const std::string settings = read(place("GOENV", config, "go/env"));
    if (value_of("GOPRIVATE") || value_of("GONOPROXY")) return;
    for (const char* name : {"GOPRIVATE", "GONOPROXY", "GOPROXY", "GOPATH", "GOMODCACHE"}) {
      if (settings.contains(name)) return;
    }
    const Path users = place("GOMODCACHE", place("GOPATH", policy_.home, "go"), "pkg/mod");
    if (!move("GOMODCACHE", users, store("go")) || online || !may_set_("GOPROXY")) return;
    // A module cache can serve as a proxy. Online it would hide newer versions.
    const std::string* next = value_of("GOPROXY");
    policy_.environment.set("GOPROXY",
                            fmt::format("{},{}", file_url(below(users, "cache/download")),
                                        next ? *next : "https://proxy.golang.org,direct"));
  }

  const std::string* value_of(std::string_view variable) const {
    const std::string* value = policy_.environment.find(variable);
    return value && !value->empty() ? value : nullptr;
  }

  void set(std::string_view variable, const Path& path) {
    policy_.environment.set(variable, path.text());
  }

  // What the variable names, or else `usual` in `folder`. Empty if it is no path, such as `off`.
  Path place(std::string_view variable, const Path& folder, std::string_view usual) const {
    if (const std::string* value = value_of(variable))
      return Path::parse(*value, own_.style()).value_or(Path());
    return folder.empty() ? Path() : below(folder, usual);
  }

  // Whether the command can write there, or a rule of the user's names the place or a part of it.
  bool is_opened(Path path) const {
    // Only then can a link matter, so the usual launch looks at none.
    if (!grants_.empty() && !path.empty()) {
      if (auto target = files_.resolve(path)) path = std::move(target->path);
    }
    const Rule& rule = policy_.decide(path);
    return rule.access == Access::write || rule.role == Role::replaced ||
           std::ranges::any_of(grants_, [&](const Path* grant) { return path.contains(*grant); });
  }

  bool move(std::string_view variable, const Path& users, const Path& own) {
    if (users.empty() || !may_set_(variable) || is_opened(users)) return false;
    set(variable, own);
    return true;
  }

  bool reaches(const char* host) const {
    return policy_.network == Network::on ||
           (policy_.network == Network::proxy &&
            decide_host(policy_.proxy.hosts, {.host = host, .port = 443}).allowed);
  }

  Path store(std::string_view name) const { return own_.child("downloads").child(name); }
  bool has_filled(std::string_view name) const {
    return has_downloads_ && exists(below(downloads_, name));
  }

  bool exists(const Path& path) const { return files_.peek(path).kind != FileKind::missing; }

  // Empty unless it is a plain file: a command may have left a FIFO there.
  std::string read(const Path& file) const {
    if (file.empty() || files_.peek(file).kind != FileKind::file) return {};
    return files_.read(file, 16 << 20).value_or("");
  }

  const MaySet& may_set_;
  FileView& files_;
  Policy& policy_;
  const bool windows_;
  const Path own_;        // As the command sees it.
  const Path downloads_;  // As cordon does.
  const bool has_downloads_;
  const bool is_node_project_;
  std::vector<const Path*> grants_;
};

}  // namespace

bool writes_workspace(const Policy& policy) {
  return std::ranges::any_of(policy.workspaces, [&](const Path& root) {
    return policy.decide(root).access == Access::write;
  });
}

void provide_caches(const Path& temp, const MaySet& may_set, FileView& files, Policy& policy) {
  Caches(temp, may_set, files, policy).provide();
}

}  // namespace cordon
