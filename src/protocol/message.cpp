#include "protocol/message.h"

#include <algorithm>
#include <boost/beast/core/detail/base64.hpp>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

#include "base/json.h"
#include "base/text.h"

namespace cordon::protocol {
namespace {

namespace base64 = boost::beast::detail::base64;
using Json = nlohmann::json;
template <size_t count>
using Names = std::array<std::string_view, count>;

constexpr Names<std::variant_size_v<Body>> type_names{
    "spawn_request", "stdin", "close_stdin", "resize",        "terminate", "spawn_ready",
    "output",        "exit",  "error",       "spawn_request", "ack"};
constexpr size_t runners_types = 9;

// Each enumeration's names, in its order.
constexpr Names<3> names(Stage /*any*/) {
  return {"read_spawn_request", "spawn_child", "write_spawn_ready"};
}
constexpr Names<2> names(Output::From /*any*/) { return {"stdout", "stderr"}; }
constexpr Names<5> names(Ending /*any*/) {
  return {"exited", "signalled", "cancelled", "timed_out", "over_limit"};
}
constexpr Names<4> names(ErrorKind /*any*/) {
  return {"refused", "stale", "command_not_found", "command_not_runnable"};
}
constexpr Names<2> names(windows::AceType /*any*/) { return {"allow", "deny"}; }

constexpr Names<2> names(Network /*any*/) { return {"off", "on"}; }
constexpr Names<5> names(Backend /*any*/) {
  return {"auto", "unelevated", "elevated", "mxc", "linux"};
}

// A field that keeps its value if it is missing.
template <class T>
struct Defaulted {
  T& value;
};

// JSON that another part of cordon reads, as text.
struct Embedded {
  std::optional<std::string>& text;
};

// A string that need not be text.
struct Bytes {
  std::string& value;
};

template <class Field>
void list_request_fields(ServeRequest& self, const Field& field) {
  const auto optional = [&]<class T>(const char* name, T& value) {
    Defaulted<T> defaulted{value};
    field(name, defaulted);
  };
  PolicyRequest& policy = self.policy;
  Embedded profile{policy.profile_json};
  field("command", self.command);
  field("cwd", policy.cwd);
  field("config", policy.config_file);
  field("profile", policy.profile);
  field("permission_profile", profile);
  optional("workspace_roots", policy.workspaces);
  optional("read", policy.read);
  optional("write", policy.write);
  optional("deny", policy.deny);
  optional("allow_commit", policy.allow_commit);
  field("network", policy.network);
  optional("allow_domains", policy.allowed_domains);
  optional("allow_ports", policy.allowed_ports);
  optional("publish", policy.published_ports);
  optional("allow_sockets", policy.allowed_sockets);
  optional("env", policy.environment);
  optional("inherit_env", policy.inherit_environment);
  optional("backend", policy.backend);
  field("timeout_ms", policy.limits.timeout);
  field("memory_bytes", policy.limits.memory_bytes);
  field("max_processes", policy.limits.processes);
  field("terminal", self.terminal);
  optional("stdin_open", self.stdin_open);
  field("output_window", self.output_window);
}

// Names each field of `self` to `field`, which either stores it or loads it.
template <class T, class Field>
void list_fields(T& self, const Field& field) {
  if constexpr (std::same_as<T, SpawnRequest>) {
    field("launch", self.launch);
    field("terminal", self.terminal);
    field("skip_enforcement_check", self.skip_enforcement_check);
  } else if constexpr (std::same_as<T, ServeRequest>) {
    list_request_fields(self, field);
  } else if constexpr (std::same_as<T, Ack>) {
    field("bytes", self.bytes);
  } else if constexpr (std::same_as<T, TerminalSize>) {
    field("rows", self.rows);
    field("cols", self.columns);
  } else if constexpr (std::same_as<T, BlockedHost>) {
    field("host", self.host);
    field("reason", self.reason);
    field("remedy", self.remedy);
  } else if constexpr (std::same_as<T, Hint>) {
    field("cause", self.cause);
    field("subject", self.subject);
    field("text", self.text);
  } else if constexpr (std::same_as<T, PreparedLaunch>) {
    field("image", self.invocation.command_line.image);
    field("command_line", self.invocation.command_line.text);
    field("environment", self.invocation.environment_block);
    field("cwd", self.invocation.cwd);
    field("restricting", self.token.restricting);
    field("deny_only", self.token.deny_only);
    field("default_dacl", self.token.default_dacl);
    field("desktop", self.desktop);
    field("streams", self.streams);
    field("lease_job", self.lease_job);
    field("timeout_ms", self.limits.timeout);
    field("memory_bytes", self.limits.memory_bytes);
    field("processes", self.limits.processes);
    field("proof", self.proof);
  } else if constexpr (std::same_as<T, windows::Ace>) {
    field("type", self.type);
    field("mask", self.mask);
    field("trustee", self.trustee);
  } else if constexpr (std::same_as<T, BlockProof>) {
    field("first_port", self.first_port);
    field("last_port", self.last_port);
    field("local_binding_group", self.local_binding_group);
  } else if constexpr (std::same_as<T, TerminalRequest> || std::same_as<T, Resize>) {
    list_fields(self.size, field);
    if constexpr (std::same_as<T, TerminalRequest>) {
      field("streams", self.streams);
      field("inherit_cursor", self.inherit_cursor);
    }
  } else if constexpr (std::same_as<T, Stdin> || std::same_as<T, Output>) {
    Bytes data{self.data};
    field("data_b64", data);
    if constexpr (std::same_as<T, Output>) field("stream", self.from);
  } else if constexpr (std::same_as<T, Exit>) {
    field("ending", self.outcome.ending);
    field("exit_code", self.outcome.code);
    field("problem", self.outcome.problem);
    Defaulted<std::vector<BlockedHost>> blocked{self.outcome.blocked};
    field("blocked", blocked);
    field("hint", self.outcome.hint);
  } else if constexpr (std::same_as<T, Fault>) {
    field("stage", self.stage);
    field("message", self.error.message);
    field("kind", self.error.kind);
    field("os_code", self.error.os_code);
  } else {
    static_assert(std::is_empty_v<T>);
  }
}

template <class T>
concept Optional = std::same_as<T, std::optional<typename T::value_type>>;
template <class T>
concept HasDefault = std::same_as<T, Defaulted<std::remove_reference_t<decltype(T::value)>>>;
template <class T>
concept Plain = std::integral<T> || std::same_as<T, std::string>;
template <class T>
concept Spelled = std::same_as<T, Path> || std::same_as<T, windows::Sid>;

void append_base64(std::string_view bytes, std::string& text) {
  const size_t before = text.size();
  text.resize(before + base64::encoded_size(bytes.size()));
  base64::encode(&text[before], bytes.data(), bytes.size());
}

// Nearly all bytes are in these, and the JSON library would look at each for what to escape.
std::string encode_output(std::uint64_t id, const Output& output) {
  std::string text = fmt::format(
      R"({{"version":{},"id":{},"type":"output","payload":{{"stream":"{}","data_b64":")", version,
      id, names(output.from).at(std::to_underlying(output.from)));
  text.reserve(text.size() + base64::encoded_size(output.data.size()) + 3);
  append_base64(output.data, text);
  text += "\"}}";
  return text;
}

template <class T>
Json store(T& value) {
  if constexpr (Plain<T>) {
    return value;
  } else if constexpr (Spelled<T>) {
    return value.text();
  } else if constexpr (std::is_enum_v<T>) {
    return names(value).at(std::to_underlying(value));
  } else if constexpr (std::same_as<T, std::chrono::milliseconds>) {
    return value.count();
  } else if constexpr (std::same_as<T, Bytes>) {
    std::string text;
    append_base64(value.value, text);
    return text;
  } else if constexpr (HasDefault<T>) {
    return store(value.value);
  } else if constexpr (std::same_as<T, Embedded>) {
    return Json::parse(value.text.value_or("null"), nullptr, false);
  } else if constexpr (Optional<T>) {
    return value ? store(*value) : Json();
  } else if constexpr (std::ranges::range<T>) {
    Json list = Json::array();
    for (auto& item : value) list.push_back(store(item));
    return list;
  } else {
    Json object = Json::object();
    list_fields(value, [&](const char* name, auto& field) { object[name] = store(field); });
    return object;
  }
}

std::string shown(std::string_view text) { return printable(text.substr(0, 60)); }

template <class T>
Result<> load(const Json& json, T& value);

// A missing field counts as null.
template <class T>
Result<> load_field(const Json& object, const char* name, T& value) {
  const auto found = object.find(name);
  const Json null;
  const Result<> loaded = load(found == object.end() ? null : *found, value);
  return loaded ? loaded : in_context(name, loaded.error());
}

Result<> check_keys(const Json& object, const std::vector<std::string_view>& known) {
  for (auto at = object.begin(); at != object.end(); ++at) {
    if (std::ranges::count(known, at.key()) == 0)
      return fail("unknown field `{}`", shown(at.key()));
  }
  return {};
}

Result<size_t> index_of(std::string_view name, std::span<const std::string_view> choices) {
  const auto found = std::ranges::find(choices, name);
  if (found == choices.end()) return fail("unknown value `{}`", shown(name));
  return found - choices.begin();
}

Result<std::string> from_base64(std::string_view text) {
  if (text.size() % 4 != 0) return fail("it is not base64");
  std::string bytes(base64::decoded_size(text.size()), '\0');
  const auto [written, read] = base64::decode(bytes.data(), text.data(), text.size());
  if (!std::string_view("==").ends_with(text.substr(read))) return fail("it is not base64");
  bytes.resize(written);
  return bytes;
}

template <class T>
Result<> load_text(const std::string& text, T& value) {
  if constexpr (std::same_as<T, Path>) {
    CORDON_ASSIGN(value, Path::parse(text, PathStyle::windows));
  } else if constexpr (std::same_as<T, windows::Sid>) {
    CORDON_ASSIGN(value, windows::Sid::parse(text));
  } else if constexpr (std::same_as<T, Bytes>) {
    CORDON_ASSIGN(value.value, from_base64(text));
  } else if constexpr (std::is_enum_v<T>) {
    CORDON_ASSIGN(const size_t index, index_of(text, names(value)));
    value = static_cast<T>(index);
  } else {
    value = text;
  }
  return {};
}

template <class T>
Result<> load(const Json& json, T& value) {
  if constexpr (std::same_as<T, bool>) {
    if (!json.is_boolean()) return fail("it must be true or false");
    value = json.get<bool>();
  } else if constexpr (std::integral<T>) {
    const bool fits = json.is_number_unsigned()
                          ? std::in_range<T>(json.get<std::uint64_t>())
                          : json.is_number_integer() && std::in_range<T>(json.get<std::int64_t>());
    using Range = std::numeric_limits<T>;
    if (!fits) return fail("it must be an integer from {} to {}", Range::min(), Range::max());
    value = json.get<T>();
  } else if constexpr (Plain<T> || Spelled<T> || std::is_enum_v<T> || std::same_as<T, Bytes>) {
    if (!json.is_string()) return fail("it must be a string");
    return load_text(json.get_ref<const std::string&>(), value);
  } else if constexpr (std::same_as<T, std::chrono::milliseconds>) {
    typename T::rep count = 0;
    CORDON_TRY(load(json, count));
    value = T(count);
  } else if constexpr (HasDefault<T>) {
    if (!json.is_null()) return load(json, value.value);
  } else if constexpr (std::same_as<T, Embedded>) {
    if (!json.is_null()) value.text = json.dump();
  } else if constexpr (Optional<T>) {
    if (!json.is_null()) return load(json, value.emplace());
  } else if constexpr (std::ranges::range<T>) {
    if (!json.is_array()) return fail("it must be an array");
    if constexpr (requires { value.clear(); }) value.resize(json.size());
    if (json.size() != value.size()) return fail("it must have {} items", value.size());
    for (size_t i = 0; i < value.size(); ++i) CORDON_TRY(load(json[i], value[i]));
  } else {
    if (!json.is_object()) return fail("it must be an object");
    Result<> loaded;
    std::vector<std::string_view> known;
    list_fields(value, [&](const char* name, auto& field) {
      known.emplace_back(name);
      if (loaded) loaded = load_field(json, name, field);
    });
    CORDON_TRY(check_keys(json, known));
    return loaded;
  }
  return {};
}

template <size_t... index>
Body empty_body(size_t type, std::index_sequence<index...> /*all*/) {
  Body body;
  ((type == index ? static_cast<void>(body.emplace<index>()) : void()), ...);
  return body;
}

// Builds nothing, since the message may have been refused for its nesting.
class IdFinder : public nlohmann::detail::json_sax_acceptor<Json> {
 public:
  bool start_object(size_t /*size*/) { return enter(1); }
  bool start_array(size_t /*size*/) { return enter(1); }
  bool end_object() { return enter(-1); }
  bool end_array() { return enter(-1); }
  bool key(std::string& name) {
    at_id_ = depth_ == 1 && name == "id";
    return true;
  }
  bool number_unsigned(std::uint64_t value) {
    if (at_id_) id = value;
    return true;
  }

  std::uint64_t id = 0;

 private:
  bool enter(int levels) {
    depth_ += levels;
    at_id_ = false;
    return true;
  }

  int depth_ = 0;
  bool at_id_ = false;
};

Result<Message> load_message(std::string_view payload, Dialect dialect) {
  // A level takes 80 bytes once it is built. Most frames are data, and have too few brackets.
  if (std::ranges::count(payload, '[') + std::ranges::count(payload, '{') > deepest_json)
    CORDON_TRY(check_json(payload));
  const Json json = Json::parse(payload, nullptr, false);
  if (!json.is_object()) return fail("it is not a JSON object");
  int its_version = 0;
  CORDON_TRY(load_field(json, "version", its_version));
  if (its_version != version) {
    return fail("it is of protocol version {}, and this is version {}", its_version, version);
  }
  CORDON_TRY(check_keys(json, {"version", "id", "type", "payload"}));
  std::optional<std::uint64_t> id;
  std::string type;
  CORDON_TRY(load_field(json, "id", id));
  CORDON_TRY(load_field(json, "type", type));
  const bool serves = dialect == Dialect::serve;
  Result<size_t> index =
      index_of(type, std::span(type_names).first(serves ? type_names.size() : runners_types));
  if (serves && index == 0) {
    CORDON_TRY(check_json(payload));
    index = runners_types;
  }
  if (!index) return in_context("type", index.error());
  Message message{empty_body(*index, std::make_index_sequence<type_names.size()>()),
                  id.value_or(0)};
  CORDON_TRY(
      std::visit([&](auto& body) { return load_field(json, "payload", body); }, message.body));
  return message;
}

}  // namespace

std::string_view name_of(Stage stage) { return names(stage).at(std::to_underlying(stage)); }

std::string_view name_of(const Body& body) { return type_names.at(body.index()); }

std::string encode(const Message& message) {
  if (const auto* output = std::get_if<Output>(&message.body))
    return encode_output(message.id, *output);
  // The list of fields serves loading too. Storing changes nothing.
  auto& body = const_cast<Body&>(message.body);
  Json json = Json::object();
  json["version"] = version;
  json["id"] = message.id;
  json["type"] = name_of(body);
  json["payload"] = std::visit([](auto& payload) { return store(payload); }, body);
  // A runner has none to give, and a client of an earlier release would refuse the field.
  if (const auto* exit = std::get_if<Exit>(&body); exit && !exit->outcome.hint)
    json["payload"].erase("hint");
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::uint64_t id_of(std::string_view payload) {
  IdFinder finder;
  return Json::sax_parse(payload, &finder) ? finder.id : 0;
}

Result<Message> decode(std::string_view payload, Dialect dialect) {
  Result<Message> message = load_message(payload, dialect);
  if (!message) return in_context("a message is refused", message.error());
  return message;
}

}  // namespace cordon::protocol
