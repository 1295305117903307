#include "selftest/selftest.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/json.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/output.h"

namespace cordon::cli {
namespace {

using selftest::Finding;
using selftest::Report;
using selftest::Verdict;

constexpr std::array verdicts{"passed", "failed", "advisory", "known", "skipped"};

const char* verdict_of(const Finding& finding) {
  return verdicts[static_cast<size_t>(finding.verdict)];
}

std::int64_t count(const Report& report, size_t verdict) {
  return std::ranges::count(report.findings, static_cast<Verdict>(verdict), &Finding::verdict);
}

// Prints each finding as it comes, so that a hang shows where it is.
class Table {
 public:
  void add_last(const Report& report) {
    const Finding& finding = report.findings.back();
    std::string text;
    if (report.findings.size() == 1) text = fmt::format("Backend: {}\n", name_of(report.backend));
    const bool failed = finding.verdict == Verdict::failed;
    text += fmt::format("  {:<8}  {:<10}  {:<6}  {}\n", failed ? "FAILED" : verdict_of(finding),
                        finding.area, finding.expected, finding.name);
    if (finding.verdict != Verdict::passed)
      text += fmt::format("{:12}{}\n", "", printable(finding.reason));
    if (failed && finding.control.value_or(false))
      text += fmt::format("{:12}control: worked\n", "");
    for (const auto& [name, value] : finding.details) {
      // A token or a descriptor is long, and most failures of one launch share it.
      const bool repeats = value.size() > 80 && !shown_.insert(name + value).second;
      text += fmt::format("{:12}{}: {}\n", "", printable(name),
                          repeats ? "as above" : printable(value));
    }
    static_cast<void>(print(text));
  }

 private:
  std::set<std::string> shown_;
};

std::string summary(const Report& report) {
  std::string text = report.tools.empty() ? "" : "\nTools:\n";
  for (const auto& [name, starts, detail] : report.tools)
    text +=
        fmt::format("  {:<8}  {:<10}  {}\n", starts ? "starts" : "fails", name, printable(detail));
  for (size_t i = 0; i < verdicts.size(); ++i)
    text += fmt::format("{}{} {}", i == 0 ? "\n" : ", ", count(report, i), verdicts[i]);
  return text + '\n';
}

void add_finding(JsonWriter& json, const Finding& finding) {
  json.begin_object().field("area", finding.area).field("name", finding.name);
  json.field("verdict", verdict_of(finding)).field("reason", finding.reason);
  if (!finding.expected.empty()) json.field("expected", finding.expected);
  if (finding.control) json.key("control").boolean(*finding.control);
  json.key("details").begin_array();
  for (const auto& [name, value] : finding.details)
    json.begin_object().field("name", name).field("value", value).end_object();
  json.end_array().end_object();
}

std::string as_json(const Report& report) {
  JsonWriter json;
  json.begin_object().field("backend", name_of(report.backend)).key("counts").begin_object();
  for (size_t i = 0; i < verdicts.size(); ++i) json.field(verdicts[i], count(report, i));
  json.end_object().key("probes").begin_array();
  for (const Finding& finding : report.findings) add_finding(json, finding);
  json.end_array().key("tools").begin_array();
  for (const auto& [name, starts, detail] : report.tools) {
    json.begin_object().field("name", name).key("starts").boolean(starts);
    json.field("detail", detail).end_object();
  }
  return json.end_array().end_object().text(2) + '\n';
}

}  // namespace

Result<int> run_selftest(const Options& options) {
  if (options.operands.size() > 1) return fail("`cordon selftest` takes one folder at most");
  announce_skipped_check(options.skip_enforcement_check);
  selftest::Request request{.backend = options.policy.backend,
                            .skip_enforcement_check = options.skip_enforcement_check};
  if (!options.operands.empty()) request.folder = options.operands.front();
  Table table;
  if (!options.json) request.progress = [&](const Report& so_far) { table.add_last(so_far); };
  CORDON_ASSIGN(const Report report, selftest::run(request));
  CORDON_TRY(print(options.json ? as_json(report) : summary(report)));
  return count(report, static_cast<size_t>(Verdict::failed)) == 0 ? 0 : 1;
}

}  // namespace cordon::cli
