#include "selftest/session.h"

#include <algorithm>

#include "base/text.h"
#include "selftest/system.h"

namespace cordon::selftest {

using namespace std::chrono_literals;

Session::Session(const PolicyRequest& request, Command command, bool may_be_refused)
    : cwd_(Path::parse(request.cwd.value_or(""), host_path_style).value_or(Path())) {
  const Sandbox sandbox(request, Sandbox::Launches::one);
  const Result<LaunchPlan> planned = sandbox.plan();
  if (planned) plan_ = *planned;
  command.notify = [this](std::string_view line) {
    const std::scoped_lock lock(mutex_);
    remarks_.append(line).append("; ");
  };
  begin([&](RawHandle input, RawHandle output) -> Result<Waiter> {
    command.streams = {input, output, output};
    auto started = sandbox.spawn(command);
    was_refused_ = may_be_refused && !planned && !started;
    CORDON_ASSIGN(const std::shared_ptr<Process> process, std::move(started));
    if (!planned) return in_context("it started although `plan` refuses", planned.error());
    cancel_ = [process] { process->cancel(); };
    return [process] { return process->wait(); };
  });
}

Session::Session(const Path& executable, const std::vector<std::string>& arguments, Path cwd)
    : cwd_(std::move(cwd)) {
  begin([&](RawHandle input, RawHandle output) -> Result<Waiter> {
    CORDON_ASSIGN(Child started,
                  Child::start(executable, arguments, input, output, Child::Console::none));
    const auto child = std::make_shared<Child>(std::move(started));
    cancel_ = [child] { child->kill(); };
    return [child] { return Outcome{.code = child->wait()}; };
  });
}

void Session::begin(const std::function<Result<Waiter>(RawHandle, RawHandle)>& launch) {
  const auto start = [&]() -> Result<> {
    CORDON_ASSIGN(Pipe input, make_pipe());
    CORDON_ASSIGN(Pipe output, make_pipe());
    CORDON_ASSIGN(Waiter wait, launch(input.read_end.get(), output.write_end.get()));
    waiter_ = std::thread([this, wait = std::move(wait)] {
      Result<Outcome> outcome = wait();
      const std::scoped_lock lock(mutex_);
      outcome_ = std::move(outcome);
      changed_.notify_all();
    });
    output_ = std::move(output.read_end);
    CORDON_TRY(reader_.start(output_.get(), [this](OutputReader& reader) { collect(reader); }));
    input_ = std::move(input.write_end);
    return {};
  };
  const Result<> started = start();
  greeting_ = started ? next_reply() : Reply{.text = started.error().message};
}

// The agent leaves at the end of its input.
Session::~Session() {
  if (!waiter_.joinable()) return;
  input_.close();
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, 5s, [&] { return output_ended_ && outcome_; });
  lock.unlock();
  cancel();
  waiter_.join();
}

void Session::collect(OutputReader& reader) {
  std::array<char, 4096> buffer;
  for (size_t size = 1; size != 0;) {
    size = reader.read(buffer).value_or(0);
    const std::scoped_lock lock(mutex_);
    unread_.append(buffer.data(), size);
    output_ended_ = size == 0;
    changed_.notify_all();
  }
}

Reply Session::next_reply() {
  std::unique_lock lock(mutex_);
  while (
      changed_.wait_for(lock, patience, [&] { return output_ended_ || unread_.contains('\n'); })) {
    const size_t end = unread_.find('\n');
    if (end == std::string::npos) {
      changed_.wait_for(lock, 5s, [&] { return outcome_.has_value(); });
      return {.text = "the command gave no answer" + (outcome_ ? ": " + describe(*outcome_) : "")};
    }
    const std::string line = unread_.substr(0, end);
    unread_.erase(0, end + 1);
    if (line.starts_with(done_mark)) return {Reply::Kind::done, line.substr(done_mark.size())};
    if (line.starts_with(refused_mark))
      return {Reply::Kind::refused, line.substr(refused_mark.size())};
    remarks_.append(trim(line)).append("; ");
  }
  input_.close();  // A late answer must not be taken for the next step's.
  return {.text = fmt::format("the command gave no answer within {} s", patience.count())};
}

Reply Session::ask(std::string_view step) {
  if (!greeting_.is_done()) return greeting_;
  if (!input_) return {.text = "the command had stopped answering"};
  // If it has gone, the output ends too, and the reply says how.
  static_cast<void>(write_all(input_.get(), fmt::format("{}\n", step)));
  return next_reply();
}

bool Session::falls_silent() {
  for (int tries = 0; tries < 250; ++tries) {
    if (!ask("answer").is_done()) return true;
    std::this_thread::sleep_for(20ms);
  }
  return false;
}

void Session::cancel() const {
  if (cancel_) cancel_();
}

std::optional<Result<Outcome>> Session::wait() {
  std::unique_lock lock(mutex_);
  if (waiter_.joinable()) changed_.wait_for(lock, patience, [&] { return outcome_.has_value(); });
  return outcome_;
}

std::string Session::note_with(std::string_view words) const {
  const auto found = std::ranges::find_if(
      plan_.notes, [&](const std::string& note) { return note.contains(words); });
  return found == plan_.notes.end() ? "" : *found;
}

std::string Session::remarks() {
  const std::scoped_lock lock(mutex_);
  return remarks_.substr(0, remarks_.size() - 2);
}

std::string describe(const Result<Outcome>& outcome) {
  if (!outcome) return outcome.error().message;
  const auto code = static_cast<unsigned>(outcome->code);
  return fmt::format("{}, with status {}{}{}", name_of(outcome->ending),
                     code > 0xffff ? fmt::format("{:#x}", code) : std::to_string(code),
                     outcome->problem.empty() ? "" : ": ", outcome->problem);
}

}  // namespace cordon::selftest
