target_sources(cordon_core PRIVATE
  apply.cpp
  clean.cpp
  composer.cpp
  inspector.cpp
  journal.cpp
  ledger.cpp
  read_groups.cpp
  walk.cpp
)
