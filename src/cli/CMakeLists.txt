add_library(cordon_cli STATIC
  clean.cpp cli.cpp doctor.cpp explain.cpp output.cpp plan.cpp quantity.cpp run.cpp selftest.cpp
  serve.cpp setup.cpp uninstall.cpp wrapper.cpp wrapper_request.cpp)
target_link_libraries(cordon_cli PUBLIC cordon_core cordon_options)
set_source_files_properties(cli.cpp PROPERTIES COMPILE_DEFINITIONS CORDON_VERSION="${PROJECT_VERSION}")

if(WIN32)
  enable_language(RC)
  target_sources(cordon_cli PRIVATE win32/attach.cpp win32/console.cpp)
  add_executable(cordon win32/cordon.rc win32/late_imports.cpp win32/main.cpp)
  set_source_files_properties(win32/cordon.rc PROPERTIES
    OBJECT_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/win32/cordon.manifest)
  # The core is named so that it comes before the late imports, and they before the usual ones.
  target_link_libraries(cordon PRIVATE cordon_cli cordon_core)
  include(${PROJECT_SOURCE_DIR}/cmake/late_imports.cmake)
  cordon_import_late(cordon mswsock userenv ws2_32)
  if(MSVC)
    # vcpkg has it compiled.
    find_package(CLI11 CONFIG REQUIRED)
    target_link_libraries(cordon_cli PRIVATE CLI11::CLI11)
    # The linker's own manifest would collide with the one in cordon.rc.
    target_link_options(cordon PRIVATE /MANIFEST:NO)
  else()
    target_link_options(cordon PRIVATE -municode $<$<CONFIG:Release>:-s>)
  endif()
else()
  add_executable(cordon posix/attach.cpp posix/main.cpp posix/static_lookup.cpp posix/terminal_relay.cpp)
  target_link_libraries(cordon PRIVATE cordon_cli)
  # Loading shared libraries would be a fifth of a launch. The sanitizers cannot do without.
  target_link_options(cordon PRIVATE
    $<$<NOT:$<CONFIG:Sanitize>>:-static> -Wl,--wrap=getaddrinfo $<$<CONFIG:Release>:-s>)
endif()
