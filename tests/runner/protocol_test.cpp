// Messages, their order, and the channel, without a system.

#include <gtest/gtest.h>

#include <algorithm>

#include "protocol/channel.h"

namespace cordon::protocol {
namespace {

using windows::Sid;

// Gives back what was written, a few bytes at a time.
class Loop final : public Stream {
 public:
  Result<size_t> read(std::span<char> buffer, Deadline /*deadline*/) override {
    const size_t size = bytes.copy(buffer.data(), std::min(buffer.size(), step));
    bytes.erase(0, size);
    return size;
  }
  Result<> write(std::string_view more, Deadline /*deadline*/) override {
    if (is_full) return fail("it is full");
    bytes += more;
    return {};
  }

  std::string bytes;
  size_t step = 7;
  bool is_full = false;
};

std::string every_byte() {
  std::string bytes;
  for (int i = 0; i < 256; ++i) bytes += static_cast<char>(i);
  return bytes;
}

SpawnRequest example_request() {
  const Path folder = Path::parse("C:\\w\u00f6rk", PathStyle::windows).value();
  const Sid group(5, {21, 1, 2, 3, 4'000'000'000});
  return {{.invocation = {{folder.child("a.exe"), R"(a "b c")"}, {"A=1\0\0", 5}, folder},
           .token = {.restricting = {group}, .default_dacl = windows::dacl_admitting({group})},
           .desktop = R"(WinSta0\d)",
           .streams = {4, 0, 8},
           .lease_job = 12,
           .limits = {std::chrono::seconds(3), 1ULL << 40, std::nullopt},
           .proof = BlockProof{100, 200, group}},
          TerminalRequest{.size = {30, 100}, .streams = {true, false, true}}};
}

std::string refusal(std::string_view type, std::string_view payload) {
  const auto message =
      decode(fmt::format(R"({{"version":1,"type":"{}","payload":{}}})", type, payload));
  return message ? "accepted" : message.error().message;
}

TEST(Messages, AllNineCrossAChannelInPieces) {
  const std::vector<Body> bodies{
      example_request(),
      Stdin{every_byte()},
      CloseStdin(),
      Resize{{1, 65535}},
      Terminate(),
      SpawnReady(),
      Output{every_byte() + "x", Output::From::err},
      Exit{{Ending::over_limit, -1073741795, "memory"}},
      Fault{Stage::spawn_child, {"why", ErrorKind::command_not_found, 2}}};
  Loop loop;
  Channel channel(loop);
  for (const Body& body : bodies) ASSERT_TRUE(channel.send({body, body.index() + 1}));
  std::vector<Body> received;
  while (const std::optional<Message> message = channel.receive().value()) {
    EXPECT_EQ(message->body.index(), received.size());
    EXPECT_EQ(encode(*message), encode({bodies.at(received.size()), received.size() + 1}));
    received.push_back(message->body);
  }
  ASSERT_EQ(received.size(), 9U);
  EXPECT_EQ(std::get<Stdin>(received[1]).data, every_byte());
  EXPECT_EQ(std::get<Exit>(received[7]).outcome.code, -1073741795);
  const PreparedLaunch& launch = std::get<SpawnRequest>(received[0]).launch;
  const PreparedLaunch sent = example_request().launch;
  EXPECT_EQ(launch.invocation.environment_block, sent.invocation.environment_block);
  EXPECT_EQ(launch.token.restricting, sent.token.restricting);
  EXPECT_EQ(launch.token.default_dacl, sent.token.default_dacl);
  EXPECT_EQ(launch.limits.memory_bytes, sent.limits.memory_bytes);
}

TEST(Messages, HaveTheDocumentedForm) {
  EXPECT_EQ(
      encode({Output{"hi"}, 7}),
      R"({"version":1,"id":7,"type":"output","payload":{"stream":"stdout","data_b64":"aGk="}})");
}

TEST(Messages, ARefusalNamesTheField) {
  EXPECT_EQ(refusal("resize", R"({"rows":1,"cols":2})"), "accepted");
  const std::array<std::string, 3> cases[] = {
      {"resize", R"({"rows":65536,"cols":2})", "payload: rows: it must be an integer from 0 to"},
      {"resize", R"({"rows":-1,"cols":2})", "rows: it must be an integer"},
      {"resize", R"({"rows":1.5,"cols":2})", "rows: it must be an integer"},
      {"resize", R"({"rows":1})", "cols: it must be an integer"},
      {"resize", R"({"rows":1,"cols":2,"c\nol":3})", "unknown field `c\\"},
      {"stdin", R"({"data_b64":"aGk"})", "data_b64: it is not base64"},
      {"stdin", R"({"data_b64":"aG=kaGk="})", "data_b64: it is not base64"},
      {"stdin", R"({"data_b64":"a==="})", "data_b64: it is not base64"},
      {"output", R"({"data_b64":"","stream":"stdin"})", "stream: unknown value `stdin`"},
      {"terminate", "[]", "payload: it must be an object"},
      {"spawn_request", R"({"launch":{"image":"a.exe"}})", "launch: image: "},
      {"hello", "{}", "type: unknown value `hello`"},
      {"terminate", std::string(100'000, '['), "it nests more than 32 levels deep"},
      {"terminate", "[", "it is not a JSON object"}};
  for (const auto& [type, payload, cause] : cases) {
    const std::string said = refusal(type, payload);
    EXPECT_TRUE(said.contains(cause)) << said;
  }
  // Another version is named as such, whatever else it has changed.
  EXPECT_TRUE(decode(R"({"version":2,"kind":[]})").error().message.contains("protocol version 2"));
}

TEST(Channels, RefuseAFrameThatIsCutShortOrTooLarge) {
  Loop whole;
  ASSERT_TRUE(Channel(whole).send({Terminate()}));
  for (size_t size = 1; size < whole.bytes.size(); ++size) {
    Loop cut;
    cut.bytes = whole.bytes.substr(0, size);
    EXPECT_TRUE(Channel(cut).receive().error().message.contains("into a frame"));
  }
  Loop loop;
  Channel channel(loop);
  EXPECT_FALSE(channel.send({Stdin{std::string(largest_frame, 'x')}}));
  EXPECT_TRUE(channel.send({Terminate()})) << "nothing of the large one was written";
  loop.is_full = true;
  EXPECT_FALSE(channel.send({Terminate()}));
  loop.is_full = false;
  EXPECT_FALSE(channel.send({Terminate()})) << "it would follow half a frame";
}

TEST(Orders, AdmitOnlyWhatMayComeNext) {
  const auto first_refusal = [](Order::Sender sender, const std::vector<Body>& bodies) {
    Order order(sender);
    for (const Body& body : bodies) {
      if (const Result<> admitted = order.admit(body); !admitted) return admitted.error().message;
    }
    return std::string();
  };
  const auto client = [&](const std::vector<Body>& bodies) {
    return first_refusal(Order::Sender::client, bodies);
  };
  const auto server = [&](const std::vector<Body>& bodies) {
    return first_refusal(Order::Sender::server, bodies);
  };
  EXPECT_EQ(client({SpawnRequest(), Stdin(), CloseStdin(), Resize(), Terminate(), Terminate()}),
            "");
  EXPECT_EQ(server({SpawnReady(), Output(), Output(), Exit()}), "");
  EXPECT_EQ(server({Fault()}), "");
  EXPECT_EQ(client({Stdin()}), "the message `stdin` came before the command's start");
  EXPECT_EQ(client({SpawnRequest(), SpawnRequest()}),
            "the message `spawn_request` came a second time");
  EXPECT_EQ(client({SpawnRequest(), CloseStdin(), Stdin()}),
            "the message `stdin` came after `close_stdin`");
  EXPECT_EQ(client({SpawnReady()}), "the message `spawn_ready` came from the wrong side");
  EXPECT_EQ(server({Exit()}), "the message `exit` came before the command's start");
  EXPECT_EQ(server({SpawnReady(), Exit(), Output()}),
            "the message `output` came after the command's end");
}

}  // namespace
}  // namespace cordon::protocol
