#include "policy/config.h"

#include <algorithm>
#include <limits>

// Its assertions fire on malformed input that it goes on to report properly, and with NDEBUG they
// would become assumptions.
#pragma push_macro("NDEBUG")
#undef NDEBUG
#define TOML_ASSERT(condition) static_cast<void>(0)
#define TOML_EXCEPTIONS 0
#define TOML_ENABLE_FORMATTERS 0
#define TOML_ENABLE_WINDOWS_COMPAT 0
#include <toml++/toml.h>
#pragma pop_macro("NDEBUG")

#include "base/windows_path.h"
#include "policy/saved_text.h"
#include "policy/spelling.h"
#include "policy/toml_size.h"

namespace cordon {
namespace {

constexpr std::string_view top_level_keys =
    "default_permissions permissions sandbox_mode sandbox_workspace_write "
    "shell_environment_policy windows features";

// Keeps the first error and reads on, so that each key takes one line of code.
class ConfigReader {
 public:
  explicit ConfigReader(const Path& file) : file_(file) { config_.file = file.text(); }

  Result<Config> read(const toml::table& root) && {
    for (const auto& [key, node] : root) {
      // Codex's `profiles` have settings of their own.
      if (key != "profiles" && key != "permissions") refuse_strays(node);
      if (is_one_of(key, top_level_keys)) continue;
      if (key == "profile") {
        complain(node, "`profile` is no longer a setting; use `default_permissions` or -P");
      } else if (key == "allow_commit") {
        complain(node, "`allow_commit` belongs in a [permissions.NAME] table");
      } else if (near_miss(key, top_level_keys)) {
        complain(node,
                 fmt::format("unknown key `{}`; {}", key.str(), suggest(key, top_level_keys)));
      }
    }
    config_.default_permissions = get<std::string>(root, "default_permissions");
    if (auto mode = choice(root, "sandbox_mode", "read-only workspace-write danger-full-access")) {
      mode->value = mode->value == "workspace-write" ? ":workspace" : ":" + mode->value;
      config_.sandbox_mode = mode;
    }
    for (const auto& [name, node] : table(root, "permissions")) {
      if (name.str().starts_with(':')) {
        complain(node, fmt::format("`{}`: only built-in profiles begin with `:`", name.str()));
      }
      config_.profiles.emplace(name, profile(as_table(node, name)));
    }
    read_workspace_write(table(root, "sandbox_workspace_write"));
    read_variables(table(root, "shell_environment_policy"));
    read_features(table(root, "features"));
    read_windows(table(root, "windows"));
    if (error_) return Failure(*std::move(error_));
    return std::move(config_);
  }

 private:
  std::string origin(const toml::node& node) const {
    return fmt::format("{}:{}", file_, node.source().begin.line);
  }

  void complain(const toml::node& node, std::string_view problem) {
    if (!error_) error_ = fail("{}: {}", origin(node), problem).error();
  }

  // A line that is added at the end of a file lands in its last table, which may not be cordon's.
  void refuse_strays(const toml::node& node) {
    const toml::table* parent = node.as_table();
    if (const toml::array* list = node.as_array(); list && !list->empty())
      refuse_strays(list->back());
    if (!parent) return;
    for (const auto& [key, child] : *parent) {
      if ((key == "sandbox_mode" || key == "default_permissions") && child.is_string()) {
        complain(child, fmt::format("`{}` does nothing in a table; move it above the first [table]",
                                    key.str()));
      }
      refuse_strays(child);
    }
  }

  void allow_keys(const toml::table& parent, std::string_view keys) {
    for (const auto& [key, node] : parent) {
      if (!is_one_of(key, keys)) {
        complain(node, fmt::format("unknown key `{}`; {}", key.str(), suggest(key, keys)));
      }
    }
  }

  template <class T>
  Traced<T> as(const toml::node& node, std::string_view key) {
    if (const auto* value = node.as<T>()) return {value->get(), origin(node)};
    const char* type = std::is_same_v<T, bool>          ? "true or false"
                       : std::is_same_v<T, std::string> ? "a string"
                                                        : "a whole number";
    complain(node, fmt::format("`{}` must be {}{}", key, type,
                               node.is_string() ? ", without quotes" : ""));
    return {};
  }

  template <class T>
  std::optional<Traced<T>> get(const toml::table& parent, std::string_view key) {
    const toml::node* node = parent.get(key);
    return node ? std::optional(as<T>(*node, key)) : std::nullopt;
  }

  bool flag(const toml::table& parent, std::string_view key, bool otherwise) {
    const auto found = get<bool>(parent, key);
    return found ? found->value : otherwise;
  }

  Traced<std::string> as_choice(const toml::node& node, std::string_view key,
                                std::string_view choices) {
    auto word = as<std::string>(node, key);
    if (!is_one_of(word.value, choices)) {
      complain(node, fmt::format("`{}` cannot be `{}`; {}", key, word.value,
                                 suggest(word.value, choices)));
    }
    return word;
  }

  std::optional<Traced<std::string>> choice(const toml::table& parent, std::string_view key,
                                            std::string_view choices) {
    const toml::node* node = parent.get(key);
    return node ? std::optional(as_choice(*node, key, choices)) : std::nullopt;
  }

  const toml::table& as_table(const toml::node& node, std::string_view key) {
    if (node.is_table()) return *node.as_table();
    complain(node, fmt::format("`{}` must be a table", key));
    return empty_;
  }

  const toml::table& table(const toml::table& parent, std::string_view key) {
    const toml::node* node = parent.get(key);
    return node ? as_table(*node, key) : empty_;
  }

  std::vector<Traced<std::string>> strings(const toml::table& parent, std::string_view key) {
    std::vector<Traced<std::string>> items;
    const toml::node* node = parent.get(key);
    if (!node) return items;
    if (!node->is_array()) {
      complain(*node, fmt::format("`{}` must be a list of strings", key));
      return items;
    }
    for (const toml::node& item : *node->as_array()) items.push_back(as<std::string>(item, key));
    return items;
  }

  Entry entry(std::string_view path, std::optional<std::string> subpath, const toml::node& node) {
    const std::string key = subpath.value_or(std::string(path));
    if (node.is_table()) {
      complain(node, fmt::format("`{}` needs an access; put a path with a dot in quotes", key));
    }
    const Access access = access_named(as_choice(node, key, "read write deny none").value);
    return {std::string(path), std::move(subpath), access, origin(node)};
  }

  void read_filesystem(const toml::table& filesystem, Profile& into) {
    for (const auto& [key, node] : filesystem) {
      if (key == "glob_scan_max_depth") {
        const std::int64_t depth = as<std::int64_t>(node, key).value;
        if (depth < 1) complain(node, "`glob_scan_max_depth` must be at least 1");
        into.glob_scan_max_depth = static_cast<std::uint32_t>(
            std::clamp<std::int64_t>(depth, 1, std::numeric_limits<std::int32_t>::max()));
      } else if (const toml::table* subpaths = node.as_table()) {
        for (const auto& [subpath, access] : *subpaths) {
          into.entries.push_back(entry(key, std::string(subpath), access));
        }
      } else {
        into.entries.push_back(entry(key, std::nullopt, node));
      }
    }
  }

  std::vector<NetworkEntry> verdicts(const toml::table& parent, std::string_view key) {
    std::vector<NetworkEntry> entries;
    for (const auto& [name, node] : table(parent, key)) {
      entries.push_back(
          {std::string(name), as_choice(node, name, "allow deny").value == "allow", origin(node)});
    }
    return entries;
  }

  NetworkKeys network(const toml::table& source) {
    constexpr std::string_view unsupported =
        "mode proxy_url socks_url enable_socks5_udp transparent_tcp mitm "
        "dangerously_allow_non_loopback_proxy dangerously_allow_all_unix_sockets";
    allow_keys(source, fmt::format("enabled domains unix_sockets allow_local_binding enable_socks5 "
                                   "allow_upstream_proxy {}",
                                   unsupported));
    const auto optional_flag = [&](std::string_view key) {
      return source.contains(key) ? std::optional(flag(source, key, false)) : std::nullopt;
    };
    NetworkKeys keys{get<bool>(source, "enabled"),     verdicts(source, "domains"),
                     verdicts(source, "unix_sockets"), optional_flag("allow_local_binding"),
                     optional_flag("enable_socks5"),   optional_flag("allow_upstream_proxy")};
    for (const auto& [key, node] : source) {
      if (!is_one_of(key, unsupported)) continue;
      const bool asks = key == "mode" ? as_choice(node, key, "full limited").value != "full"
                                      : node.value_exact<bool>() != false;
      keys.unsupported[key == "mode" ? "mode = \"limited\"" : std::string(key)] = {asks,
                                                                                   origin(node)};
    }
    return keys;
  }

  Profile profile(const toml::table& source) {
    allow_keys(source,
               "description extends workspace_roots filesystem network allow_commit credentials");
    Profile result;
    result.extends = get<std::string>(source, "extends");
    result.allow_commit = get<bool>(source, "allow_commit");
    for (const auto& [path, node] : table(source, "workspace_roots")) {
      result.workspace_roots.push_back(
          {std::string(path), as<bool>(node, path).value, origin(node)});
    }
    read_filesystem(table(source, "filesystem"), result);
    result.network = network(table(source, "network"));
    if (const toml::node* node = source.get("credentials")) {
      result.unsupported = {"credentials", origin(*node)};
    }
    return result;
  }

  void read_workspace_write(const toml::table& source) {
    allow_keys(source, "writable_roots network_access exclude_tmpdir_env_var exclude_slash_tmp");
    // Checked for their type only: the shared temp folders are always excluded.
    get<bool>(source, "exclude_tmpdir_env_var");
    get<bool>(source, "exclude_slash_tmp");
    config_.workspace_write.network.enabled = get<bool>(source, "network_access");
    for (auto& [path, line] : strings(source, "writable_roots")) {
      if (path.empty()) complain(source, "`writable_roots` holds an empty path");
      if (!path.starts_with('~')) {
        const auto absolute = file_.parent().join(path);
        if (!absolute) complain(source, absolute.error().message);
        path = absolute.value_or(Path()).text();
      }
      config_.workspace_write.entries.push_back(
          {path, std::nullopt, Access::write, line, Entry::Syntax::literal});
    }
  }

  void read_variables(const toml::table& source) {
    allow_keys(source,
               "inherit ignore_default_excludes exclude set include_only filters "
               "experimental_use_profile");
    using Inherit = VariableRules::Inherit;
    VariableRules& rules = config_.variables;
    if (const auto inherit = choice(source, "inherit", "all core none")) {
      rules.inherit = inherit->value == "all"    ? Inherit::all
                      : inherit->value == "core" ? Inherit::core
                                                 : Inherit::none;
    }
    rules.keep_secrets = flag(source, "ignore_default_excludes", false);
    for (const auto& item : strings(source, "exclude")) rules.exclude.push_back(item.value);
    for (const auto& item : strings(source, "include_only"))
      rules.include_only.push_back(item.value);
    for (const auto& [name, node] : table(source, "set")) {
      std::string value = as<std::string>(node, name).value;
      if (starts_with_drive(value) && value.find_first_of("\b\t\n\f\r") == 2)
        complain(node, "its \\ made a control character; put a Windows path in 'single quotes'");
      rules.set.push_back({std::string(name), std::move(value)});
    }
    if (source.contains("filters") &&
        (source.contains("exclude") || source.contains("include_only"))) {
      complain(*source.get("filters"), "use `filters`, or `exclude` and `include_only`, not both");
    }
    for (const auto& [pattern, node] : table(source, "filters")) {
      const bool include = as_choice(node, pattern, "include exclude").value == "include";
      (include ? rules.include_only : rules.exclude).emplace_back(pattern);
    }
  }

  void read_features(const toml::table& features) {
    if (const toml::table* proxy = features["network_proxy"].as_table()) {
      config_.proxy_defaults = network(*proxy);
    } else {
      config_.proxy_defaults.enabled = get<bool>(features, "network_proxy");
    }
    WindowsSettings& windows = config_.windows;
    windows.prefer_mxc = flag(features, "prefer_mxc", false);
    if (flag(features, "experimental_windows_sandbox", false))
      windows.backend = Backend::unelevated;
    if (flag(features, "elevated_windows_sandbox", false)) windows.backend = Backend::elevated;
  }

  void read_windows(const toml::table& source) {
    allow_keys(source, "sandbox allow_mxc mxc_list_names sandbox_private_desktop low_integrity");
    WindowsSettings& windows = config_.windows;
    if (const auto mode = choice(source, "sandbox", "elevated unelevated mxc")) {
      windows.backend = backend_named(mode->value);
    }
    windows.allow_mxc = flag(source, "allow_mxc", true);
    windows.mxc_list_names = flag(source, "mxc_list_names", false);
    windows.private_desktop = flag(source, "sandbox_private_desktop", true);
    windows.low_integrity = flag(source, "low_integrity", true);
  }

  const Path& file_;
  const toml::table empty_;
  Config config_;
  std::optional<Error> error_;
};

}  // namespace

Result<Config> parse_config(std::string_view text, const Path& file) {
  if (const auto size = check_toml_size(text); !size) return in_context(file.text(), size.error());
  const toml::parse_result parsed = toml::parse(text);
  if (!parsed) {
    const size_t line = parsed.error().source().begin.line;
    return fail("{}:{}: this is not valid TOML: {}{}", file, line, parsed.error().description(),
                likely_cause(text, line));
  }
  return ConfigReader(file).read(parsed.table());
}

}  // namespace cordon
