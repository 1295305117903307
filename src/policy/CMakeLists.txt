target_sources(cordon_core PRIVATE
  binder.cpp
  commits.cpp
  config.cpp
  defaults.cpp
  git_config.cpp
  git_repository.cpp
  glob.cpp
  glob_scan.cpp
  hosts.cpp
  network.cpp
  overrides.cpp
  path_typos.cpp
  policy.cpp
  profile_json.cpp
  proxy_variables.cpp
  resolve.cpp
  rule_builder.cpp
  saved_text.cpp
  select_profile.cpp
  settings.cpp
  spelling.cpp
  ssh_config.cpp
  toml_size.cpp
  upstream.cpp
  variables.cpp)
cordon_optimise(defaults.cpp glob.cpp glob_scan.cpp policy.cpp rule_builder.cpp variables.cpp)
