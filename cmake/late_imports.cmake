# Links `target` so that each of the system DLLs named after it loads at the first call into it.
function(cordon_import_late target)
  foreach(dll ${ARGN})
    if(MSVC)
      target_link_libraries(${target} PRIVATE ${dll} delayimp)
      target_link_options(${target} PRIVATE /DELAYLOAD:${dll}.dll)
      continue()
    endif()
    # MinGW has no /DELAYLOAD, but dlltool makes an import library that does the same.
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=lib${dll}.a
      OUTPUT_VARIABLE usual OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    execute_process(COMMAND ${CMAKE_NM} ${usual} OUTPUT_VARIABLE symbols COMMAND_ERROR_IS_FATAL ANY)
    string(REGEX MATCHALL " I __imp_[A-Za-z0-9_]+" names "${symbols}")
    list(TRANSFORM names REPLACE " I __imp_" "")
    list(JOIN names "\n" names)
    set(base ${CMAKE_CURRENT_BINARY_DIR}/late_${dll})
    file(CONFIGURE OUTPUT ${base}.def CONTENT "LIBRARY ${dll}.dll\nEXPORTS\n${names}\n")
    add_custom_command(OUTPUT ${base}.a DEPENDS ${base}.def
      COMMAND ${CMAKE_DLLTOOL} --input-def ${base}.def --output-delaylib ${base}.a)
    target_sources(${target} PRIVATE ${base}.a)
    target_link_libraries(${target} PRIVATE ${base}.a)
  endforeach()
endfunction()
