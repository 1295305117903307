#pragma once

#include <compare>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>

#include "base/result.h"

namespace cordon::windows {

// A security identifier, held in its binary form (MS-DTYP 2.4.2.2).
class Sid {
 public:
  Sid() = default;  // Names nobody: see `empty`.
  Sid(std::uint8_t authority, std::initializer_list<std::uint32_t> parts);

  // The SID at the start of `bytes`.
  static Result<Sid> from_bytes(std::string_view bytes);
  // What `text` gives, for an authority below 256.
  static Result<Sid> parse(std::string_view text);

  const std::string& bytes() const { return bytes_; }
  std::string text() const;  // `S-1-5-18`.
  bool empty() const { return bytes_.empty(); }
  std::uint64_t authority() const;
  size_t part_count() const;
  std::uint32_t part(size_t index) const;
  bool is_logon_session() const;

  friend auto operator<=>(const Sid&, const Sid&) = default;

 private:
  std::string bytes_;
};

// With a space between them.
std::string joined(std::span<const Sid> list);

namespace sids {
inline Sid everyone() { return {1, {0}}; }
inline Sid owner_rights() { return {3, {4}}; }
inline Sid authenticated_users() { return {5, {11}}; }
inline Sid restricted() { return {5, {12}}; }
inline Sid system() { return {5, {18}}; }
inline Sid administrators() { return {5, {32, 544}}; }
inline Sid users() { return {5, {32, 545}}; }
inline Sid low_integrity() { return {16, {0x1000}}; }
inline Sid medium_integrity() { return {16, {0x2000}}; }
}  // namespace sids

}  // namespace cordon::windows
