# What differs between MSVC and GCC. MSVC has never compiled the project, so its warnings are not
# errors.
if(MSVC)
  set(cordon_compile_options /W3 /bigobj /permissive- /utf-8 /Zc:__cplusplus /Zc:preprocessor)
  set(cordon_definitions BOOST_ALL_NO_LIB _CRT_SECURE_NO_WARNINGS)
  # MinGW's stack, which the deepest walk of folders is measured against. DLLs come from System32
  # alone, since a command may be able to write beside the program.
  set(cordon_link_options /STACK:0x200000 /DEPENDENTLOADFLAG:0x800)
  set(cordon_unoptimised /Od)
  set(CMAKE_CXX_FLAGS_RELEASE "/O1 /DNDEBUG")
else()
  set(cordon_compile_options
    -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -Wno-missing-field-initializers
    $<$<BOOL:${PROJECT_IS_TOP_LEVEL}>:-Werror>
    # GCC 12 reports an overlap that cannot happen in `"literal" + std::string` (its bug 105329).
    $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>
    -ffunction-sections -fdata-sections)
  set(cordon_link_options -Wl,--gc-sections)
  set(cordon_threads -pthread)
  set(cordon_unoptimised -O0)
  set(CMAKE_CXX_FLAGS_RELEASE "-Os -DNDEBUG")
endif()

# A launch runs most code once, so it pays for size. This names the library's files that loop.
function(cordon_optimise)
  set_source_files_properties(${ARGN} TARGET_DIRECTORY cordon_core
    PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>)
endfunction()
