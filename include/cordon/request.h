#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

// All text is UTF-8.
namespace cordon {

// `proxy` is a result of allowing hosts; ask for `off` or `on`.
enum class Network { off, on, proxy };

enum class Backend { automatic, unelevated, elevated, mxc, linux_namespaces };

// The words that the command line and `serve` use.
const char* name_of(Network network);
const char* name_of(Backend backend);

// Each covers the whole process tree.
struct Limits {
  std::optional<std::chrono::milliseconds> timeout;
  std::optional<std::uint64_t> memory_bytes;
  std::optional<std::uint32_t> processes;

  bool operator==(const Limits&) const = default;
};

// What Codex's Windows wrapper can ask for beyond a profile. The paths are absolute, and literal.
struct CodexOverrides {
  std::optional<std::string> home;  // Not writable, but for a part that a rule names.
  std::optional<std::vector<std::string>> read_roots;  // In place of all that the profile reads.
  bool read_platform_roots = false;                    // Adds `:minimal` to `read_roots`.
  std::optional<std::vector<std::string>> write_roots;
  std::vector<std::string> never_read;
  std::vector<std::string> never_write;
  // The caller runs a proxy of its own, on the loopback ports that the command's variables name.
  bool own_proxy = false;
  std::optional<std::string> proxy_sid;  // A restricting SID by which that proxy knows the command.
  std::optional<std::string> desktop;    // The name of the private desktop.

  bool operator==(const CodexOverrides&) const = default;
};

// A policy, as the flags of `cordon run` give it. Left empty, it is the config in CORDON_HOME, or
// else the profile `:workspace` on the working directory.
//
// Relative paths in the rules and workspaces start at `cwd`; the rest start at this process's
// working directory. docs/policy.md has the rules.
struct PolicyRequest {
  std::optional<std::string> config_file;        // --config
  std::optional<std::string> profile;            // --profile
  std::optional<std::string> profile_json_file;  // --profile-json
  std::optional<std::string> profile_json;       // The same, as text.
  std::optional<std::string> cwd;                // --cwd
  std::vector<std::string> workspaces;           // --workspace
  std::vector<std::string> read;                 // --read
  std::vector<std::string> write;                // --write
  std::vector<std::string> deny;                 // --deny, with globs
  std::optional<Network> network;                // --net
  std::vector<std::string> allowed_domains;      // --allow-domain
  std::vector<std::uint16_t> allowed_ports;      // --allow-port
  std::vector<std::uint16_t> published_ports;    // --publish
  std::vector<std::string> allowed_sockets;      // --allow-socket
  std::vector<std::string> environment;          // --env: NAME or NAME=VALUE
  bool inherit_environment = true;               // If false, only `environment` is passed on.
  Limits limits;                                 // --timeout, --memory, --max-processes
  Backend backend = Backend::automatic;          // --backend
  CodexOverrides codex;
  bool allow_commit = false;  // --allow-commit

  bool operator==(const PolicyRequest&) const = default;
};

}  // namespace cordon
