#include "hint/wait.h"

#include "hint/hint.h"
#include "process/output_tail.h"

namespace cordon {

Result<Outcome> wait_with_hint(Process& process, std::span<const OutputSink> sinks) {
  std::vector<OutputTail> tails(sinks.size());
  std::vector<OutputSink> noting;
  noting.reserve(sinks.size());
  for (size_t i = 0; i < sinks.size(); ++i) {
    noting.push_back({sinks[i].from, [&tail = tails[i], &sink = sinks[i]](std::string_view piece) {
                        tail.add(piece);
                        sink.take(piece);
                      }});
  }
  CORDON_ASSIGN(Outcome outcome, wait_with_output(process, noting));
  if (!has_failed(outcome)) return outcome;
  std::string output;
  for (const OutputTail& tail : tails) output.append("\n").append(tail.text());
  outcome.hint = process.hint(outcome, output);
  return outcome;
}

}  // namespace cordon
