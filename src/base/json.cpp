#include "base/json.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>
#include <vector>

namespace cordon {

using Json = nlohmann::ordered_json;

namespace {

class SyntaxCheck : public nlohmann::detail::json_sax_acceptor<Json> {
 public:
  bool start_object(size_t /*size*/) { return enter(); }
  bool start_array(size_t /*size*/) { return enter(); }
  bool end_object() { return leave(); }
  bool end_array() { return leave(); }
  bool key(std::string& name) {
    if (!keys_.back().insert(name).second)
      problem = fmt::format("the key `{}` appears twice", name);
    return problem.empty();
  }
  bool parse_error(size_t at, const std::string& token, const Json::exception& error) {
    // The token may be as long as the document, and end in half a character.
    std::string shown = token.substr(token.size() - std::min<size_t>(token.size(), 40));
    std::ranges::replace_if(shown, [](unsigned char c) { return c >= 0x80; }, '?');
    std::string text = error.what();
    if (const size_t quoted = text.find('\'' + token + '\''); quoted != std::string::npos)
      text.replace(quoted + 1, token.size(), shown);
    problem = fmt::format("this is not valid JSON: {}", text.substr(text.find(' ') + 1));
    bytes_read = at;
    return false;
  }

  std::string problem;
  size_t bytes_read = 0;

 private:
  bool enter() {
    keys_.emplace_back();
    if (std::ssize(keys_) > deepest_json)
      problem = fmt::format("it nests more than {} levels deep", deepest_json);
    return problem.empty();
  }
  bool leave() {
    keys_.pop_back();
    return true;
  }

  std::vector<std::set<std::string>> keys_;
};

}  // namespace

Result<> check_json(std::string_view text, size_t* line) {
  SyntaxCheck check;
  if (Json::sax_parse(text, &check)) return {};
  if (line && check.bytes_read > 0)
    *line = std::ranges::count(text.substr(0, check.bytes_read - 1), '\n') + 1;
  return fail("{}", check.problem);
}

struct JsonWriter::Document {
  Json& add(Json item) {
    if (open.empty()) return root = std::move(item);
    if (open.back()->is_array()) return open.back()->emplace_back(std::move(item));
    return (*open.back())[key] = std::move(item);
  }

  Json root = Json::value_t::null;
  std::vector<Json*> open;
  std::string key;
};

JsonWriter::JsonWriter() : document_(std::make_unique<Document>()) {}
JsonWriter::~JsonWriter() = default;

JsonWriter& JsonWriter::begin_object() {
  document_->open.push_back(&document_->add(Json::object()));
  return *this;
}

JsonWriter& JsonWriter::begin_array() {
  document_->open.push_back(&document_->add(Json::array()));
  return *this;
}

JsonWriter& JsonWriter::end_object() {
  document_->open.pop_back();
  return *this;
}

JsonWriter& JsonWriter::key(std::string_view name) {
  document_->key = name;
  return *this;
}

JsonWriter& JsonWriter::value(std::string_view text) {
  document_->add(text);
  return *this;
}

JsonWriter& JsonWriter::value(std::int64_t number) {
  document_->add(number);
  return *this;
}

JsonWriter& JsonWriter::boolean(bool truth) {
  document_->add(truth);
  return *this;
}

std::string JsonWriter::text(int indent) const {
  return document_->root.dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

}  // namespace cordon
