#include "windows/apply/journal.h"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "base/windows_path.h"

namespace cordon::windows {
namespace {

using nlohmann::json;

// Written in this order. Only the second is flushed, which is enough for one to outlast a power
// cut.
constexpr std::array<std::string_view, 2> copies{"journal.json", "journal-copy.json"};
// A third copy of the secret: with it, a launch knows its entries again though both others are
// lost.
constexpr std::string_view secret_file = "capability-secret.json";
constexpr std::array<std::string_view, 3> progress_names{"adding", "done", "removing"};

json texts(const Journal::Launches& launches) {
  json list = json::array();
  for (const Sid& launch : launches) list.push_back(launch.text());
  return list;
}

Journal::Launches launches_in(const json& list) {
  Journal::Launches launches;
  for (const json& text : list) launches.insert(Sid::parse(text.get<std::string>()).value());
  return launches;
}

// False for anything but a whole file.
template <class Read>
bool try_reading(const std::string& text, Read read) {
  try {
    read(json::parse(text));
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace

std::string Journal::text() const {
  json document{{"version", version},
                {"secret", secret},
                {"entries", json::array()},
                {"folders", json::array()}};
  for (const auto& [entry, record] : entries) {
    document["entries"].push_back(
        {{"path", entry.path.text()},
         {"id", std::array{entry.id.volume, entry.id.file[0], entry.id.file[1]}},
         {"purpose", name_of(entry.purpose)},
         {"trustee", entry.trustee.text()},
         {"progress", progress_names.at(static_cast<size_t>(record.progress))},
         {"users", texts(record.users)}});
  }
  for (const auto& [path, record] : folders) {
    document["folders"].push_back({{"path", path.text()},
                                   {"placeholder", record.placeholder},
                                   {"workspace", record.workspace.text()},
                                   {"users", texts(record.users)}});
    if (record.stand_in) document["folders"].back()["stand_in"] = *record.stand_in;
  }
  return document.dump(-1, ' ', false, json::error_handler_t::replace);
}

bool Journal::parse(const std::string& text, PathStyle style) {
  const auto path_in = [&](const json& value) {
    const auto& stored = value.get_ref<const std::string&>();
    if (stored.empty()) return Path();
    // Stored names are exact, a final dot included.
    return Path::parse(style == PathStyle::windows ? verbatim_path(stored) : stored, style).value();
  };
  entries.clear();
  folders.clear();
  return try_reading(text, [&](const json& document) {
    document.at("version").get_to(stored_version_);
    document.at("secret").get_to(secret);
    for (const json& item : document.at("entries")) {
      const auto id = item.at("id").get<std::array<std::uint64_t, 3>>();
      const auto progress =
          std::ranges::find(progress_names, item.at("progress").get<std::string>());
      const auto purpose = purpose_named(item.at("purpose").get<std::string>());
      if (!purpose || progress == progress_names.end()) throw std::out_of_range("unknown word");
      entries[{path_in(item.at("path")),
               {id[0], {id[1], id[2]}},
               *purpose,
               Sid::parse(item.at("trustee").get<std::string>()).value()}] = {
          static_cast<Progress>(progress - progress_names.begin()), launches_in(item.at("users"))};
    }
    for (const json& item : document.at("folders")) {
      FolderRecord& record = folders[path_in(item.at("path"))];
      record = {item.at("placeholder").get<bool>(), path_in(item.at("workspace")),
                launches_in(item.at("users"))};
      if (item.contains("stand_in")) record.stand_in = item.at("stand_in").get<std::string>();
    }
  });
}

Result<Journal> Journal::load(Machine& machine, const StateFolders& state, const Notify& notify) {
  Journal journal;
  journal.folder_ = state.secrets;
  bool loaded = false;
  for (const std::string_view name : copies) {
    const Path file = state.secrets.child(name);
    CORDON_ASSIGN(std::optional<std::string> text, machine.load(file));
    if (!text) continue;
    loaded = journal.parse(*text, file.style());
    if (journal.stored_version_ != version) {
      return fail("{} has format version {} and this cordon reads {}; use the cordon that wrote it",
                  file, journal.stored_version_, version);
    }
    journal.first_copy_is_whole_ = loaded && name == copies.front();
    if (loaded) break;
    notify(fmt::format("{} is damaged; it is set aside and rebuilt", file));
    journal.damaged_[state.secrets.child(fmt::format("{}.damaged", name))] = *std::move(text);
  }

  Digest spare{};
  CORDON_ASSIGN(const auto text, machine.load(state.secrets.child(secret_file)));
  const bool has_spare = text && try_reading(*text, [&](const json& document) {
                           document.at("secret").get_to(spare);
                         });
  if (!loaded) {
    journal.entries.clear();
    journal.folders.clear();
    CORDON_ASSIGN(journal.secret, has_spare ? spare : machine.random());
  }
  journal.secret_is_stored_ = has_spare && spare == journal.secret;
  return journal;
}

Result<> Journal::save(Machine& machine) {
  for (const auto& [file, bytes] : damaged_) CORDON_TRY(machine.save(file, bytes, false));
  damaged_.clear();
  if (!secret_is_stored_) {
    const json document{{"version", version}, {"secret", secret}};
    CORDON_TRY(machine.save(folder_.child(secret_file), document.dump(), true));
    secret_is_stored_ = true;
  }
  const std::string bytes = text();
  for (const std::string_view name : copies) {
    CORDON_TRY(machine.save(folder_.child(name), bytes, name == copies.back()));
  }
  return {};
}

Result<> Journal::save_launches(Machine& machine) {
  if (!first_copy_is_whole_ || !secret_is_stored_) return save(machine);
  return machine.save(folder_.child(copies.front()), text(), false);
}

}  // namespace cordon::windows
