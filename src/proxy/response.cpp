#include "proxy/response.h"

#include "proxy/http_input.h"

namespace cordon::proxy {
namespace {

using End = Response::End;
using Parser = http::response_parser<http::buffer_body>;

// Feeds `parser` to the end of the head, or of the whole message. With `pass_on` the client gets
// each byte that was used.
Task<bool> follow(Link& link, Parser& parser, std::string& bytes, bool whole, bool pass_on) {
  const size_t limit = link.hub.limits.head_bytes;
  while (whole ? !parser.is_done() : !parser.is_header_done()) {
    size_t used = 0;
    const Fed fed = feed(parser, bytes, limit, used);
    bool going = fed == Fed::some || fed == Fed::wants_more;
    if (!going) co_return false;
    if (pass_on) going = co_await link.send(link.inside, std::string_view(bytes).substr(0, used));
    bytes.erase(0, used);
    if (going && fed == Fed::wants_more) going = co_await link.read(link.outside, bytes);
    if (!going) co_return false;
  }
  co_return true;
}

Task<End> pass_message(Link& link, Response& response) {
  std::string& bytes = response.surplus;
  auto skip_chunk = [](std::uint64_t, boost::beast::string_view part, boost::system::error_code&) {
    return part.size();
  };
  for (;;) {
    Parser parser;
    parser.header_limit(link.hub.limits.head_bytes);
    parser.body_limit(UINT64_MAX);
    parser.skip(response.to_head_request);
    parser.on_chunk_body(skip_chunk);
    bool framed = co_await follow(link, parser, bytes, false, true);
    if (!framed) co_return End::connection_over;
    const unsigned status = parser.get().result_int();
    if (status == 101)
      co_return response.to_upgrade_request ? End::switched_protocols : End::connection_over;
    if (status / 100 == 1) continue;

    if (parser.chunked()) {
      framed = co_await follow(link, parser, bytes, true, true);
    } else if (const auto length = parser.content_length(); length && !parser.is_done()) {
      framed = co_await link.pass_bytes(link.outside, bytes, link.inside, *length);
    }
    co_return framed&& parser.keep_alive() ? End::complete : End::connection_over;
  }
}

}  // namespace

Task<> pass_response(Link& link, std::shared_ptr<Response> response) {
  const End end = co_await pass_message(link, *response);
  if (end == End::connection_over) {
    // With no length, or one that Beast cannot read, the rest is this answer and the last.
    const bool sent = co_await link.send(link.inside, std::exchange(response->surplus, {}));
    if (sent) co_await link.pass_to_the_end(link.outside, link.inside);
  }
  response->end = end;
  response->ended.cancel();
}

Task<unsigned> read_tunnel_status(Link& link, std::string& surplus) {
  for (;;) {
    Parser parser;
    parser.header_limit(link.hub.limits.head_bytes);
    parser.skip(true);
    const bool read = co_await follow(link, parser, surplus, false, false);
    const unsigned status = read ? parser.get().result_int() : 0;
    if (status / 100 != 1) co_return status;
  }
}

}  // namespace cordon::proxy
