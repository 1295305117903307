// driver -dict=FILE -runs=COUNT, as libFuzzer takes them
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <random>
#include <string>
#include <vector>

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, size_t size);

namespace {

// Each line is a word in double quotes, with \xNN for any other byte.
std::vector<std::string> read_dictionary(const char* path) {
  std::vector<std::string> words;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with('"')) continue;
    std::string& word = words.emplace_back();
    for (size_t i = 1; i + 1 < line.size(); ++i) {
      const bool hex = line.compare(i, 2, "\\x") == 0;
      if (line[i] == '\\') ++i;
      word += hex ? static_cast<char>(std::stoi(line.substr(i + 1, 2), nullptr, 16)) : line[i];
      if (hex) i += 2;
    }
  }
  return words;
}

}  // namespace

int main(int count, char** arguments) {
  if (count != 3 || !std::strchr(arguments[1], '=') || !std::strchr(arguments[2], '=')) return 2;
  const std::vector<std::string> words = read_dictionary(std::strchr(arguments[1], '=') + 1);
  const long runs = std::stol(std::strchr(arguments[2], '=') + 1);
  std::mt19937 random(1);
  for (long run = 0; run < runs; ++run) {
    std::string input;
    for (auto parts = random() % 12; parts > 0; --parts) {
      input += words.empty() || random() % 8 == 0 ? std::string(1, static_cast<char>(random()))
                                                  : words[random() % words.size()];
    }
    LLVMFuzzerTestOneInput(reinterpret_cast<const std::uint8_t*>(input.data()), input.size());
  }
  std::fprintf(stderr, "Done %ld runs\n", runs);
}
