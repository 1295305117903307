#include "process/output.h"

#include <memory>

namespace cordon {

Result<> pass_on_output(OutputReader& reader, const OutputSink& sink) {
  const auto buffer = std::make_unique_for_overwrite<char[]>(output_piece);
  for (;;) {
    CORDON_ASSIGN(const size_t size, reader.read({buffer.get(), output_piece}));
    if (size == 0) return {};
    sink.take({buffer.get(), size});
  }
}

}  // namespace cordon
