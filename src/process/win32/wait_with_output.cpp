#include <vector>

#include "process/output.h"
#include "process/output_thread.h"

namespace cordon {

Result<Outcome> wait_with_output(Process& process, std::span<const OutputSink> sinks) {
  std::vector<Result<>> results(sinks.size());
  std::vector<OutputThread> threads(sinks.size());
  for (size_t i = 0; i < sinks.size(); ++i) {
    CORDON_TRY(threads[i].start(sinks[i].from, [&, i](OutputReader& reader) {
      results[i] = pass_on_output(reader, sinks[i]);
    }));
  }
  Result<Outcome> outcome = process.wait();
  for (OutputThread& thread : threads) thread.finish();
  for (const Result<>& result : results) CORDON_TRY(result);
  return outcome;
}

}  // namespace cordon
