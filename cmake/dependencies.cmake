# Every library is used through its headers, so one copy serves both targets. They are linked into
# the build tree because the host's whole include folder would shadow MinGW's C library. MSVC
# takes vcpkg's folder as it is.
set(cordon_third_party ${PROJECT_BINARY_DIR}/third_party)
file(MAKE_DIRECTORY ${cordon_third_party})
set(cordon_library_headers ${cordon_third_party})
foreach(header CLI/CLI.hpp boost/uuid/uuid.hpp flatbuffers/flatbuffers.h fmt/core.h
    nlohmann/json.hpp toml++/toml.h)
  string(REGEX MATCH "^[^/]+" folder ${header})
  string(MAKE_C_IDENTIFIER CORDON_${folder}_INCLUDE_DIR location)
  find_path(${location} ${header} PATHS /usr/local/include /usr/include REQUIRED)
  if(MSVC)
    list(APPEND cordon_library_headers ${${location}})
  else()
    file(CREATE_LINK ${${location}}/${folder} ${cordon_third_party}/${folder} SYMBOLIC)
  endif()
endforeach()
find_program(CORDON_FLATC flatc REQUIRED)
