#include <array>

#include "base/json.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "selftest/diagnosis.h"

namespace cordon::cli {
namespace {

using selftest::Condition;
using selftest::Diagnosis;

const char* state_of(const Condition& condition) {
  return std::array{"ok", "limited", "blocked"}[static_cast<size_t>(condition.state)];
}

std::string show(const std::vector<Condition>& conditions) {
  std::string text;
  for (const Condition& one : conditions) {
    text += fmt::format("  {:<7}  {:<15}  {}\n", state_of(one), one.subject, printable(one.detail));
    if (!one.fix.empty()) text += fmt::format("{:28}fix: {}\n", "", printable(one.fix));
  }
  return text;
}

std::string as_text(const Diagnosis& found) {
  return fmt::format(
      "Backends:\n{}\nThis machine:\n{}\n{}\n", show(found.backends), show(found.machine),
      found.chosen ? fmt::format("`cordon run` uses the {} backend. `cordon selftest` tries it.",
                                 name_of(*found.chosen))
                   : "`cordon run` would be refused.");
}

void add_list(JsonWriter& json, std::string_view name, const std::vector<Condition>& conditions) {
  json.key(name).begin_array();
  for (const Condition& one : conditions) {
    json.begin_object().field("name", one.subject).field("state", state_of(one));
    json.field("detail", one.detail);
    if (!one.fix.empty()) json.field("fix", one.fix);
    json.end_object();
  }
  json.end_array();
}

std::string as_json(const Diagnosis& found) {
  JsonWriter json;
  json.begin_object().key("ready").boolean(found.chosen.has_value());
  if (found.chosen) json.field("backend", name_of(*found.chosen));
  add_list(json, "backends", found.backends);
  add_list(json, "machine", found.machine);
  return json.end_object().text(2) + '\n';
}

}  // namespace

Result<int> doctor(const Options& options) {
  if (!options.operands.empty())
    return fail("`cordon doctor` takes no `{}`; name a folder with --cwd",
                options.operands.front());
  CORDON_ASSIGN(const Diagnosis found, selftest::diagnose(options.policy));
  CORDON_TRY(print(options.json ? as_json(found) : as_text(found)));
  return found.chosen ? 0 : 1;
}

}  // namespace cordon::cli
