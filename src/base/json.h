#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/result.h"

namespace cordon {

inline constexpr int deepest_json = 32;

// Refuses what is not JSON, what nests too deeply, and a key that appears twice in one object: the
// parser would keep only the last, and so could drop a deny. Sets `line` for a syntax error.
Result<> check_json(std::string_view text, size_t* line = nullptr);

// Builds a JSON document without the JSON library's header, which takes seconds to compile.
// Keys keep their order. Bytes that are not UTF-8 become U+FFFD.
class JsonWriter {
 public:
  JsonWriter();
  ~JsonWriter();

  JsonWriter& begin_object();
  JsonWriter& begin_array();
  JsonWriter& end_object();
  JsonWriter& end_array() { return end_object(); }
  JsonWriter& key(std::string_view name);
  JsonWriter& value(std::string_view text);
  JsonWriter& value(std::int64_t number);
  JsonWriter& boolean(bool truth);
  template <class T>
  JsonWriter& field(std::string_view name, const T& content) {
    return key(name).value(content);
  }

  // On one line, unless `indent` is given.
  std::string text(int indent = -1) const;

 private:
  struct Document;
  std::unique_ptr<Document> document_;
};

}  // namespace cordon
