#include "policy/ssh_config.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "policy/glob.h"

namespace cordon {
namespace {

constexpr size_t largest_config = 8 << 20;
constexpr int deepest_include = 16;  // As in ssh.
// The system's own host lists are left out: they are public, and not the user's to hide.
constexpr std::array<std::string_view, 3> file_keywords{"CERTIFICATEFILE", "IDENTITYFILE",
                                                        "USERKNOWNHOSTSFILE"};

// The arguments of one line, as ssh_config(5) splits them.
std::vector<std::string> arguments_in(std::string_view text) {
  std::vector<std::string> words;
  bool in_word = false;
  char quote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    char c = text[i];
    if (!quote && (c == ' ' || c == '\t')) {
      in_word = false;
      continue;
    }
    if (!in_word && c == '#') break;
    if (!std::exchange(in_word, true)) words.emplace_back();
    if (c == '\\' && i + 1 < text.size() && std::string_view("\\\"' ").contains(text[i + 1])) {
      c = text[++i];
    } else if (quote ? c == quote : c == '"' || c == '\'') {
      quote = quote ? '\0' : c;
      continue;
    }
    words.back() += c;
  }
  return words;
}

class Reader {
 public:
  Reader(const Path& home, FileView& files) : home_(home), files_(files) {}

  void read(const Path& config, int depth) {
    if (depth > deepest_include || !configs_.insert(config).second) return;
    const std::string text = files_.read(config, largest_config).value_or("");
    for (std::string_view line : split(without_byte_order_mark(text), "\r\n")) {
      line = trim(line);
      const std::string keyword = fold_case(line.substr(0, line.find_first_of(" \t=")));
      const bool is_include = keyword == "INCLUDE";
      if (!is_include && std::ranges::count(file_keywords, keyword) == 0) continue;
      line.remove_prefix(std::min(line.find_first_not_of(" \t=", keyword.size()), line.size()));
      for (const std::string& argument : arguments_in(line)) {
        for (const Path& file : matches(argument, is_include)) {
          found.insert(file);
          if (is_include) read(file, depth + 1);
        }
      }
    }
  }

  std::set<Path> found;

 private:
  // The existing files that one argument may stand for. A token such as `%h` stands for any text.
  std::vector<Path> matches(std::string_view argument, bool is_include) {
    Path start = is_include ? home_.child(".ssh") : Path();
    const std::string_view slashes = separators(home_.style());
    const size_t first = std::min(argument.find_first_of(slashes), argument.size());
    for (const std::string_view name : {"~", "%d", "${HOME}", "${USERPROFILE}"}) {
      if (argument.substr(0, first) != name) continue;
      start = home_;
      argument.remove_prefix(first);
      argument.remove_prefix(std::min(argument.find_first_not_of(slashes), argument.size()));
      break;
    }
    std::string pattern;
    for (size_t i = 0; i < argument.size(); ++i) {
      const bool is_escaped = argument[i] == '%' && i + 1 < argument.size();
      if (is_escaped) ++i;
      pattern += is_escaped && argument[i] != '%' ? '*' : argument[i];
    }
    const size_t wildcard = pattern.find_first_of("*?");
    const size_t literal = wildcard == std::string::npos
                               ? pattern.size()
                               : pattern.find_last_of(slashes, wildcard) + 1;
    const std::string prefix = pattern.substr(0, literal);
    const auto base = start.empty() ? Path::parse(prefix, home_.style()) : start.join(prefix);
    if (!base) return {};

    std::vector<Path> paths{*base};
    for (const std::string_view name : split(std::string_view(pattern).substr(literal), slashes)) {
      // Taken as a wildcard, a token alone would hide a whole folder of other files.
      if (name == "*" && !is_include && paths == std::vector{home_}) return {};
      std::vector<Path> children;
      for (const Path& folder : paths) {
        (void)files_.list(folder, [&](std::string_view child, FileKind) {
          if (matches_name(name, child)) children.push_back(folder.child(child));
        });
      }
      paths = std::move(children);
    }
    // That leaves out /dev/null, which is a usual list of known hosts.
    std::erase_if(paths, [&](const Path& path) {
      const auto target = files_.resolve(path);
      return !target || target->info.kind != FileKind::file;
    });
    return paths;
  }

  const Path& home_;
  FileView& files_;
  std::set<Path> configs_;
};

}  // namespace

std::vector<Path> files_in_ssh_config(const Path& home, FileView& files) {
  Reader reader(home, files);
  reader.read(home.child(".ssh").child("config"), 0);
  return {reader.found.begin(), reader.found.end()};
}

}  // namespace cordon
