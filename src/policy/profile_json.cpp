#include <algorithm>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "base/json.h"
#include "base/text.h"
#include "policy/config.h"
#include "policy/saved_text.h"
#include "policy/spelling.h"

namespace cordon {
namespace {

using Json = nlohmann::json;

Result<> allow_keys(const Json& object, std::string_view name, std::string_view keys) {
  if (!object.is_object()) return fail("{} must be an object", name);
  for (const auto& item : object.items()) {
    if (!is_one_of(item.key(), keys)) {
      return fail("unknown key `{}` in {}; {}", item.key(), name, suggest(item.key(), keys));
    }
  }
  return {};
}

const Json& member(const Json& object, const char* key) {
  static const Json absent;
  const auto found = object.find(key);
  return found == object.end() ? absent : *found;
}

Result<std::string> text_of(const Json& object, const char* key) {
  const Json& value = member(object, key);
  if (!value.is_string()) return fail("`{}` must be a string", key);
  return value.get<std::string>();
}

Result<std::string> choice(const Json& object, const char* key, std::string_view choices) {
  CORDON_ASSIGN(std::string word, text_of(object, key));
  if (is_one_of(word, choices)) return word;
  return fail("`{}` cannot be `{}`; {}", key, word, suggest(word, choices));
}

Result<> read_path(const Json& path, Entry& entry) {
  CORDON_ASSIGN(const std::string type, choice(path, "type", "path glob_pattern special"));
  if (type == "path") {
    CORDON_TRY(allow_keys(path, "`path`", "type path"));
    CORDON_ASSIGN(entry.path, text_of(path, "path"));
    entry.syntax = Entry::Syntax::literal;
  } else if (type == "glob_pattern") {
    CORDON_TRY(allow_keys(path, "`path`", "type pattern"));
    CORDON_ASSIGN(entry.path, text_of(path, "pattern"));
    if (entry.access != Access::deny) return fail("a glob can only deny");
    entry.syntax = Entry::Syntax::flag;
  } else {
    CORDON_TRY(allow_keys(path, "`path`", "type value"));
    const Json& value = member(path, "value");
    CORDON_ASSIGN(const std::string kind,
                  choice(value, "kind", "root minimal project_roots tmpdir slash_tmp"));
    CORDON_TRY(allow_keys(value, "`value`", "kind subpath"));
    entry.path = ":" + kind;
    if (!member(value, "subpath").is_null()) {
      CORDON_ASSIGN(entry.subpath, text_of(value, "subpath"));
    }
  }
  return {};
}

Result<Entry> read_entry(const Json& source, const std::string& origin) {
  CORDON_TRY(allow_keys(source, "an entry", "path access missing_path_behavior"));
  Entry entry{.origin = origin};
  CORDON_ASSIGN(const std::string access, choice(source, "access", "read write deny none"));
  entry.access = access_named(access);
  CORDON_TRY(read_path(member(source, "path"), entry));
  if (!member(source, "missing_path_behavior").is_null()) {
    CORDON_TRY(choice(source, "missing_path_behavior", "skip"));
    entry.skip_if_missing = true;
  }
  return entry;
}

Result<Profile> read_settings(const Json& root, const std::string& name) {
  CORDON_TRY(allow_keys(root, "the profile", "type network file_system"));
  CORDON_ASSIGN(const std::string type, choice(root, "type", "managed disabled external"));
  if (type != "managed") {
    return fail("the type `{}` means no sandbox, and cordon runs nothing unconfined; use `managed`",
                type);
  }
  Profile profile;
  CORDON_ASSIGN(const std::string network, choice(root, "network", "restricted enabled"));
  profile.network.enabled = {network == "enabled", name};

  const Json& files = member(root, "file_system");
  CORDON_TRY(allow_keys(files, "`file_system`", "type entries glob_scan_max_depth"));
  CORDON_ASSIGN(const std::string scope, choice(files, "type", "restricted unrestricted"));
  if (scope != "restricted") {
    return fail(
        "an unrestricted file system is full-disk write, which cordon refuses; use "
        "`restricted` and name the folders to write");
  }
  if (const Json& depth = member(files, "glob_scan_max_depth"); !depth.is_null()) {
    const double number = depth.is_number() ? depth.get<double>() : 0;
    if (number < 1 || number != std::floor(number)) {
      return fail("`glob_scan_max_depth` must be a whole number of at least 1, without quotes");
    }
    profile.glob_scan_max_depth =
        static_cast<std::uint32_t>(std::min<double>(number, std::numeric_limits<int>::max()));
  }
  if (!member(files, "entries").is_array()) return fail("`entries` must be a list");
  return profile;
}

std::string json_cause(std::string_view text, size_t line, std::string_view problem) {
  if (problem.contains("unexpected '}'") || problem.contains("unexpected ']'"))
    return "; JSON allows no comma before a closing bracket";
  if (problem.contains("invalid literal") && (problem.contains("/'") || problem.contains("#'")))
    return "; JSON has no comments";
  return likely_cause(text, line);
}

}  // namespace

Result<Profile> parse_profile_json(std::string_view text, const std::string& name) {
  if (trim(without_byte_order_mark(text)).empty()) return fail("{} is empty", name);
  size_t line = 0;
  if (const auto checked = check_json(text, &line); !checked) {
    const std::string& problem = checked.error().message;
    return fail("{}: {}{}", name, problem, line == 0 ? "" : json_cause(text, line, problem));
  }
  const Json root = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  auto profile = read_settings(root, name);
  if (!profile) return in_context(name, profile.error());
  for (const Json& source : member(member(root, "file_system"), "entries")) {
    const std::string origin = fmt::format("{}: entry {}", name, profile->entries.size() + 1);
    auto entry = read_entry(source, origin);
    if (!entry) return in_context(origin, entry.error());
    profile->entries.push_back(*std::move(entry));
  }
  return profile;
}

}  // namespace cordon
