// A config's paths as people write them on Windows.
#include <gtest/gtest.h>

#include "model/scene.h"

namespace cordon::windows::model {
namespace {

// The paths that a config with one deny rule denies, or why it is refused.
std::string denied_by(std::string_view key) {
  World world;
  world.make(at("C:/Users/me/temp/Caf\u00e9 Keys/a.pem"), FileKind::file);
  world.make(at("D:/app"), FileKind::folder);
  world.make(at("D:/config.toml"), FileKind::file).content = fmt::format(
      "\xef\xbb\xbf[permissions.p.filesystem]\r\n':root' = 'read'\r\n{} = 'deny'\r\n", key);
  const auto policy =
      resolve_policy({.config_file = "D:/config.toml", .profile = "p"},
                     {Environment(PathStyle::windows), at("D:/app"), {}, at("C:/Users/me")}, world);
  if (!policy) return policy.error().message;
  std::string paths;
  for (const auto& [path, rule] : policy->rules) {
    if (rule.role == Role::written || rule.role == Role::glob_match) paths += path.text();
  }
  return paths;
}

TEST(WindowsConfig, EverySpellingOfAPathGivesOneRule) {
  for (const char* key :
       {R"('C:\Users\me\temp\Café Keys')", R"("C:\\Users\\me\\temp\\Café Keys\\")",
        R"("c:/users/ME/temp/CAFÉ keys")", R"('\\?\C:\Users\me\temp\Café Keys')",
        R"('~\temp/Café Keys ')", R"('~\temp\Café*')"}) {
    EXPECT_EQ(denied_by(key), R"(C:\Users\me\temp\Café Keys)") << key;
  }
}

TEST(WindowsConfig, ASpoiltPathGetsAMessageThatNamesTheCause) {
  for (const auto& [key, cause] : std::initializer_list<std::pair<const char*, const char*>>{
           {R"("C:\Users\me")", "'single quotes'"},
           {R"("C:\temp")", "control character"},
           {R"("C:\\Users\\me\temp")", "control character"},
           {R"("~\\temp\bin\\*.pem")", "control character"},
           {R"('%USERPROFILE%\temp')", "not expanded"},
           {R"('$env:USERPROFILE\temp')", "not expanded"},
           {R"("\u202aC:\\Users")", "U+202A"},
           {R"("~/temp/Cafe\u0301 Keys/a.pem")", "encoded another way"}}) {
    const std::string message = denied_by(key);
    EXPECT_TRUE(message.starts_with(R"(D:\config.toml:3: )") && message.contains(cause)) << message;
  }
}

}  // namespace
}  // namespace cordon::windows::model
