#include "cli/wrapper_request.h"

#include <charconv>
#include <map>
#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/text.h"
#include "policy/spelling.h"

namespace cordon::cli {
namespace {

using Json = nlohmann::json;
using Strings = std::vector<std::string>;
using Flags = std::multimap<std::string, std::string, std::less<>>;

constexpr size_t max_payload_size = size_t{16} << 20;
constexpr std::string_view required_flags =
    "--codex-home --command-cwd --permission-profile --env-json --windows-sandbox-level "
    "--windows-sandbox-private-desktop-name";
constexpr std::string_view optional_flags =
    "--workspace-root --read-roots-json --write-roots-json --deny-read-paths-json "
    "--deny-write-paths-json --network-proxy-restricting-sid";
constexpr std::string_view switches =
    "--read-roots-include-platform-defaults --proxy-enforced --preserve-proxy-settings "
    "--skip-enforcement-check";

Result<Json> parse_strings(std::string_view what, std::string_view text, Json::value_t type) {
  if (const auto checked = check_json(text); !checked) return in_context(what, checked.error());
  Json json = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (json.type() == type &&
      std::all_of(json.begin(), json.end(), [](const Json& item) { return item.is_string(); }))
    return json;
  return fail("{} must be a JSON {} of strings", what, Json(type).type_name());
}

Result<Strings> arguments_from(const Environment& variables) {
  const auto part = [&](const auto& suffix) -> Result<std::string> {
    const std::string name = fmt::format("CODEX_SANDBOX_LAUNCH_{}", suffix);
    if (const std::string* value = variables.find(name)) return *value;
    return fail("--launch-payload-env needs the variable {}", name);
  };
  const auto number = [&](const char* suffix) -> Result<size_t> {
    CORDON_ASSIGN(const std::string text, part(suffix));
    size_t value = 0;
    const char* const end = text.data() + text.size();
    if (std::from_chars(text.data(), end, value).ptr == end && value > 0 &&
        value <= max_payload_size)
      return value;
    return fail("CODEX_SANDBOX_LAUNCH_{} must be a number from 1 to {}", suffix, max_payload_size);
  };
  CORDON_ASSIGN(const size_t count, number("COUNT"));
  CORDON_ASSIGN(const size_t size, number("BYTES"));
  std::string text;
  for (size_t i = 0; i < count && text.size() <= size; ++i) {
    CORDON_ASSIGN(const std::string chunk, part(i));
    text += chunk;
  }
  if (text.size() != size)
    return fail("the launch payload is not the {} bytes that it claims", size);
  CORDON_ASSIGN(const Json list, parse_strings("the launch payload", text, Json::value_t::array));
  auto arguments = list.get<Strings>();
  if (!arguments.empty() && arguments.front() == "--run-as-windows-sandbox")
    arguments.erase(arguments.begin());
  return arguments;
}

// Leaves the command in `arguments`.
Result<Flags> take_flags(Strings& arguments) {
  const std::string valued = fmt::format("{} {}", required_flags, optional_flags);
  Flags flags;
  auto at = arguments.begin();
  for (; at != arguments.end() && *at != "--"; ++at) {
    const std::string& flag = *at;
    if (flags.contains(flag) && flag != "--workspace-root") return fail("{} is given twice", flag);
    if (is_one_of(flag, switches)) {
      flags.emplace(flag, "");
    } else if (!is_one_of(flag, valued)) {
      return fail("unknown flag `{}`; {}", flag,
                  suggest(flag, fmt::format("{} {}", valued, switches)));
    } else if (++at == arguments.end()) {
      return fail("{} needs a value", flag);
    } else {
      flags.emplace(flag, *at);
    }
  }
  for (const std::string_view flag : split(required_flags, " ")) {
    if (!flags.contains(flag)) return fail("{} is required", flag);
  }
  if (arguments.end() - at < 2) return fail("the flags must be followed by `--` and a command");
  arguments.erase(arguments.begin(), at + 1);
  return flags;
}

Result<std::string> absolute(std::string_view flag, const std::string& path) {
  const auto parsed = Path::parse(path, host_path_style);
  if (!parsed) return in_context(flag, parsed.error());
  return path;
}

Result<std::optional<Strings>> path_list(const Flags& flags, std::string_view flag) {
  const auto found = flags.find(flag);
  if (found == flags.end()) return std::nullopt;
  CORDON_ASSIGN(const Json list, parse_strings(flag, found->second, Json::value_t::array));
  auto paths = list.get<Strings>();
  for (const std::string& path : paths) CORDON_TRY(absolute(flag, path));
  return paths;
}

Result<> read_overrides(const Flags& flags, CodexOverrides& codex) {
  CORDON_ASSIGN(codex.read_roots, path_list(flags, "--read-roots-json"));
  CORDON_ASSIGN(codex.write_roots, path_list(flags, "--write-roots-json"));
  CORDON_ASSIGN(const auto never_read, path_list(flags, "--deny-read-paths-json"));
  CORDON_ASSIGN(const auto never_write, path_list(flags, "--deny-write-paths-json"));
  codex.never_read = never_read.value_or(Strings());
  codex.never_write = never_write.value_or(Strings());
  codex.read_platform_roots = flags.contains("--read-roots-include-platform-defaults");
  codex.own_proxy = flags.contains("--proxy-enforced");
  if (const auto sid = flags.find("--network-proxy-restricting-sid"); sid != flags.end())
    codex.proxy_sid = sid->second;
  return {};
}

}  // namespace

Result<WrapperRequest> parse_wrapper_request(Strings arguments, const Environment& variables) {
  if (arguments == Strings{"--launch-payload-env"}) {
    CORDON_ASSIGN(arguments, arguments_from(variables));
  }
  CORDON_ASSIGN(const Flags flags, take_flags(arguments));
  const auto value = [&](std::string_view flag) -> const std::string& {
    return flags.find(flag)->second;
  };
  WrapperRequest request{
      .command = {.arguments = std::move(arguments),
                  .skip_enforcement_check = flags.contains("--skip-enforcement-check")}};
  PolicyRequest& policy = request.policy;

  const std::string& level = value("--windows-sandbox-level");
  if (level != "restricted-token" && level != "elevated") {
    return fail(
        "--windows-sandbox-level cannot be `{}`, since cordon runs nothing unconfined; use "
        "`restricted-token` or `elevated`",
        level);
  }
  policy.backend = level == "elevated" ? Backend::elevated : Backend::unelevated;
  CORDON_ASSIGN(policy.cwd, absolute("--command-cwd", value("--command-cwd")));
  for (auto [at, end] = flags.equal_range("--workspace-root"); at != end; ++at) {
    CORDON_ASSIGN(policy.workspaces.emplace_back(), absolute(at->first, at->second));
  }
  policy.profile_json = value("--permission-profile");
  CORDON_TRY(read_overrides(flags, policy.codex));
  CORDON_ASSIGN(policy.codex.home, absolute("--codex-home", value("--codex-home")));
  policy.codex.desktop = value("--windows-sandbox-private-desktop-name");

  policy.inherit_environment = false;
  CORDON_ASSIGN(const Json given,
                parse_strings("--env-json", value("--env-json"), Json::value_t::object));
  for (const auto& item : given.items()) {
    // Windows keeps each drive's working directory in a variable such as `=C:`.
    if (!item.key().starts_with('='))
      policy.environment.push_back(item.key() + "=" + item.value().get<std::string>());
  }
  return request;
}

}  // namespace cordon::cli
