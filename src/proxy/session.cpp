#include "proxy/session.h"

#include "base/text.h"
#include "proxy/http_input.h"
#include "proxy/reach.h"
#include "proxy/requests.h"
#include "proxy/response.h"

namespace cordon::proxy {
namespace {

using RequestParser = http::request_parser<http::buffer_body>;
using namespace std::chrono_literals;

constexpr size_t chunk_size = 16 << 10;

std::string_view view(boost::beast::string_view text) { return {text.data(), text.size()}; }

// Written afresh from what was parsed, so that no later server can read it another way.
std::string outgoing_head(RequestParser& parser, const HttpTarget& target,
                          const Upstream* upstream) {
  const auto& request = parser.get();
  const std::string host = target.destination.text(80);
  std::string head =
      fmt::format("{} {}{} HTTP/1.{}\r\nHost: {}\r\n{}", view(request.method_string()),
                  upstream ? "http://" + host : "", target.path, request.version() % 10, host,
                  upstream ? authorization(*upstream) : "");
  for (const auto& field : request) {
    using enum http::field;
    const http::field name = field.name();
    if (name == http::field::host || name == proxy_authorization || name == proxy_connection ||
        name == content_length || name == transfer_encoding || name == connection) {
      continue;
    }
    head += fmt::format("{}: {}\r\n", view(field.name_string()), view(field.value()));
  }
  if (parser.chunked()) head += "Transfer-Encoding: chunked\r\n";
  if (const auto length = parser.content_length())
    head += fmt::format("Content-Length: {}\r\n", *length);
  if (parser.upgrade())
    return head + fmt::format("Connection: {}\r\n\r\n", view(request[http::field::connection]));
  return head +
         (parser.keep_alive() ? "Connection: keep-alive\r\n\r\n" : "Connection: close\r\n\r\n");
}

class Session {
 public:
  explicit Session(Link& link)
      : link_(link), limits_(link.hub.limits), settings_(link.hub.settings) {}

  Task<> run() {
    link_.set_deadline(link_.inside, limits_.request_head_time);
    const bool spoke = co_await await_request();
    if (!spoke) co_return;
    if (pending_.front() == socks::version) {
      co_await serve_socks();
      co_return;
    }
    for (;;) {
      const Attempt attempt = co_await serve_request();
      if (!attempt) co_await answer(attempt.error());
      if (!attempt || done_) co_return;
      // Reading on meanwhile shows if the client gives up on its answer.
      const bool asks_again = co_await await_request();
      if (!asks_again) break;
      const Response::End end = co_await finish_response();
      if (end != Response::End::complete) {
        co_await part_with("");
        co_return;
      }
      link_.set_deadline(link_.inside, limits_.request_head_time);
    }
    link_.pass_end(link_.outside);
  }

 private:
  Task<bool> read_more() { return link_.read(link_.inside, pending_); }

  // False at the client's end. Some clients put an empty line after a body (RFC 9112, 2.2).
  Task<bool> await_request() {
    bool open = true;
    while (open && pending_.erase(0, pending_.find_first_not_of("\r\n")).empty())
      open = co_await read_more();
    co_return open;
  }

  Task<Response::End> finish_response() {
    error_code cancelled;
    if (response_->end == Response::End::not_yet)
      co_await response_->ended.async_wait(into(cancelled));
    co_return response_->end;
  }

  // A server that has closed, or has said more than it was asked, is not used again.
  bool can_reuse_server(const Destination& destination) {
    if (!response_ || !response_->surplus.empty() || destination != server_) return false;
    char unasked = 0;
    error_code error;
    link_.outside.read_some(asio::buffer(&unasked, 1), error);
    return error == asio::error::would_block;
  }

  Task<Attempt> serve_request() {
    RequestParser parser;
    parser.header_limit(limits_.head_bytes);
    parser.body_limit(UINT64_MAX);
    for (size_t total = 0; !parser.is_header_done();) {
      size_t used = 0;
      const Fed fed = feed(parser, pending_, limits_.head_bytes, used);
      pending_.erase(0, used);
      total += used;
      if (fed == Fed::too_large || total > limits_.head_bytes) {
        co_return refuse(431,
                         fmt::format("the request's head is over {} bytes", limits_.head_bytes));
      }
      bool open = fed != Fed::malformed;
      if (fed == Fed::wants_more) open = co_await read_more();
      if (!open) co_return refuse(400, "the request is malformed, or cut short");
    }
    link_.cancel_deadline();
    const auto& request = parser.get();
    const size_t codings = request.count(http::field::transfer_encoding);
    if (codings != 0 && (codings > 1 || request.version() < 11 ||
                         fold_case(view(request[http::field::transfer_encoding])) != "CHUNKED")) {
      co_return refuse(400, "the only transfer coding that is passed on is `chunked`");
    }
    if (request.method() == http::verb::connect)
      co_return co_await serve_connect(view(request.target()));
    co_return co_await forward(parser);
  }

  Task<Attempt> serve_connect(std::string_view target) {
    const auto destination = Destination::parse(target, 443);
    if (!destination) co_return refuse(400, destination.error().message);
    const Attempt attempt = co_await open(*destination, true);
    if (attempt) co_await begin_tunnel("HTTP/1.1 200 Connection established\r\n\r\n");
    co_return attempt;
  }

  Task<Attempt> forward(RequestParser& parser) {
    const auto target = parse_http_target(view(parser.get().target()));
    if (!target) co_return refuse(400, target.error().message);
    const Upstream* upstream = settings_.upstream.find(target->destination, false);
    // Squid takes a method in either case.
    if (upstream && fold_case(view(parser.get().method_string())) == "TRACE")
      co_return refuse(405, "TRACE would show your proxy's password");
    if (!can_reuse_server(target->destination)) {
      const Attempt attempt = co_await open(target->destination, false);
      if (!attempt) co_return attempt;
    }
    response_ = std::make_shared<Response>(link_.hub);
    response_->to_head_request = parser.get().method() == http::verb::head;
    response_->to_upgrade_request = parser.upgrade();
    const std::string head = outgoing_head(parser, *target, upstream);
    bool passed = co_await link_.send(link_.outside, head);
    spawn(link_.shared_from_this(), pass_response(link_, response_));
    if (passed && parser.chunked()) passed = co_await pass_chunks(parser);
    if (const auto length = parser.content_length(); passed && length) {
      passed = co_await link_.pass_bytes(link_.inside, pending_, link_.outside, *length);
    }
    link_.cancel_deadline();
    if (passed && !parser.upgrade()) co_return Attempt();

    // The server may have answered early, and that answer should still arrive.
    if (!passed) end_output(link_.outside);
    link_.holds_output = false;
    const Response::End end = co_await finish_response();
    if (!passed) co_await part_with("");
    done_ = !passed;
    if (passed && end == Response::End::switched_protocols)
      co_await begin_tunnel(response_->surplus);
    co_return Attempt();
  }

  Task<bool> pass_chunks(RequestParser& parser) {
    std::string data(chunk_size, '\0');
    while (!parser.is_done()) {
      auto& body = parser.get().body();
      body.data = data.data();
      body.size = data.size();
      size_t used = 0;
      const Fed fed = feed(parser, pending_, limits_.head_bytes, used);
      if (fed == Fed::malformed || fed == Fed::too_large) co_return false;
      pending_.erase(0, used);
      if (const size_t size = data.size() - body.size) {
        const std::string chunk =
            fmt::format("{:x}\r\n{}\r\n", size, std::string_view(data).substr(0, size));
        if (!co_await link_.send(link_.outside, chunk)) co_return false;
      }
      if (fed != Fed::wants_more) continue;
      link_.set_deadline(link_.inside, limits_.stall_time);
      if (!co_await read_more()) co_return false;
    }
    co_return co_await link_.send(link_.outside, "0\r\n\r\n");
  }

  Task<Attempt> open(const Destination& destination, bool tunnel) {
    server_ = destination;
    return reach(link_, destination, tunnel, early_answer_);
  }

  Task<> begin_tunnel(std::string answer) {
    done_ = true;
    answer += early_answer_;
    bool sent = co_await link_.send(link_.inside, answer);
    if (sent) sent = co_await link_.send(link_.outside, pending_);
    if (sent) link_.tunnel();
  }

  Task<> serve_socks() {
    std::optional<socks::Greeting> greeting;
    while (!(greeting = socks::parse_greeting(pending_))) {
      if (!co_await read_more()) co_return;
    }
    pending_.erase(0, greeting->size);
    if (!settings_.socks || !greeting->without_password) {
      co_await part_with("\x05\xff");
      co_return;
    }
    if (!co_await link_.send(link_.inside, std::string_view("\x05\x00", 2))) co_return;
    std::optional<socks::Request> request;
    while (!(request = socks::parse_request(pending_))) {
      if (!co_await read_more()) co_return;
    }
    link_.cancel_deadline();
    pending_.erase(0, request->size);
    socks::Reply code = request->verdict;
    if (code == socks::succeeded) {
      const Attempt attempt = co_await open(request->destination, true);
      if (!attempt) code = attempt.error().status == 403 ? socks::not_allowed : socks::unreachable;
    }
    if (code == socks::succeeded) {
      co_await begin_tunnel(socks::reply(code));
    } else {
      co_await part_with(socks::reply(code));
    }
  }

  Task<> answer(const Refusal& refusal) {
    const std::string reason = printable(refusal.reason.substr(0, 1000));
    co_await part_with(fmt::format(
        "HTTP/1.1 {0} {1}\r\nContent-Type: text/plain; charset=utf-8\r\nX-Proxy-Error: {2}\r\n"
        "Content-Length: {3}\r\nConnection: close\r\n\r\ncordon: {2}\n",
        refusal.status, view(http::obsolete_reason(http::int_to_status(refusal.status))), reason,
        reason.size() + 9));
  }

  // Closing with input unread would reset the connection, and the client could lose `last`.
  Task<> part_with(std::string last) {
    link_.set_deadline(link_.inside, 1s);
    bool open = co_await link_.send(link_.inside, last);
    end_output(link_.inside);
    for (; open; pending_.clear()) open = co_await read_more();
  }

  Link& link_;
  const Limits& limits_;
  const ProxySettings& settings_;
  std::string pending_;       // Read from the client, and not yet used.
  std::string early_answer_;  // What came through the user's proxy along with its own answer.
  Destination server_;
  std::shared_ptr<Response> response_;
  bool done_ = false;
};

}  // namespace

Task<> serve_client(Link& link) {
  Session session(link);
  co_await session.run();
}

}  // namespace cordon::proxy
