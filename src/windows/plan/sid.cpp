#include "windows/plan/sid.h"

#include <charconv>

#include "base/text.h"
#include "windows/plan/little_endian.h"

namespace cordon::windows {
namespace {

constexpr char revision = 1;
constexpr size_t header_size = 8;
constexpr size_t most_parts = 15;

}  // namespace

Sid::Sid(std::uint8_t authority, std::initializer_list<std::uint32_t> parts)
    : bytes_{revision, static_cast<char>(parts.size()), 0, 0, 0, 0,
             0,        static_cast<char>(authority)} {
  for (const std::uint32_t value : parts) append_integer(bytes_, value);
}

Result<Sid> Sid::from_bytes(std::string_view bytes) {
  const size_t count = bytes.size() < header_size ? 0 : static_cast<unsigned char>(bytes[1]);
  const size_t size = header_size + 4 * count;
  if (bytes.size() < size || bytes[0] != revision || count > most_parts) {
    return fail("a SID is malformed");
  }
  Sid sid;
  sid.bytes_ = bytes.substr(0, size);
  return sid;
}

Result<Sid> Sid::parse(std::string_view text) {
  const auto fields = split(text, "-");
  Sid sid;
  for (size_t i = 2; i < fields.size() && i <= 2 + most_parts; ++i) {
    std::uint32_t value = 0;
    std::from_chars(fields[i].data(), fields[i].data() + fields[i].size(), value);
    if (i == 2) {
      sid = Sid(static_cast<std::uint8_t>(value), {});
    } else {
      append_integer(sid.bytes_, value);
      ++sid.bytes_[1];
    }
  }
  if (sid.empty() || sid.text() != text) return fail("`{}` is not a SID", text);
  return sid;
}

std::uint64_t Sid::authority() const {
  return std::byteswap(integer_at<std::uint64_t>(bytes_, 0)) & 0xffff'ffff'ffff;
}

size_t Sid::part_count() const { return empty() ? 0 : (bytes_.size() - header_size) / 4; }

std::uint32_t Sid::part(size_t index) const {
  return integer_at<std::uint32_t>(bytes_, header_size + 4 * index);
}

bool Sid::is_logon_session() const { return part_count() == 3 && authority() == 5 && part(0) == 5; }

std::string Sid::text() const {
  if (empty()) return {};
  std::string text = authority() >> 32 ? fmt::format("S-1-0x{:012X}", authority())
                                       : fmt::format("S-1-{}", authority());
  for (size_t i = 0; i < part_count(); ++i) text += fmt::format("-{}", part(i));
  return text;
}

std::string joined(std::span<const Sid> list) {
  std::string text;
  for (const Sid& sid : list) text += (text.empty() ? "" : " ") + sid.text();
  return text;
}

}  // namespace cordon::windows
