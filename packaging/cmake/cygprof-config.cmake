# What find_package(cygprof) gives a project:
#
#   cygprof_instrument(TARGET...)   compiles and links these targets through `cygprof cc`, and finds them cygprof.h
#   cygprof::cygprof                a target with only the headers, as there is nothing to link

cmake_policy(PUSH)
cmake_policy(VERSION 3.10...3.25)

# The prefix is found from this file, so an installed copy can be moved. The real path is needed because CMake may
# have come here through /lib, a link to /usr/lib.
get_filename_component(_cygprof_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(_cygprof_prefix "${_cygprof_prefix}/../../.." ABSOLUTE)
set_property(GLOBAL PROPERTY _cygprof_prefix "${_cygprof_prefix}")
if(NOT TARGET cygprof::cygprof)
  add_library(cygprof::cygprof INTERFACE IMPORTED)
  set_property(TARGET cygprof::cygprof PROPERTY INTERFACE_INCLUDE_DIRECTORIES "${_cygprof_prefix}/include")
endif()
unset(_cygprof_prefix)

function(cygprof_instrument)
  if(CMAKE_VERSION VERSION_LESS 3.21)
    message(FATAL_ERROR "cygprof_instrument needs CMake 3.21 or later, which has linker launchers.")
  elseif(NOT CMAKE_GENERATOR MATCHES "Ninja|Makefiles")
    message(FATAL_ERROR "cygprof_instrument needs Ninja or Makefiles, as ${CMAKE_GENERATOR} ignores launchers.")
  elseif("${ARGN}" STREQUAL "")
    message(FATAL_ERROR "cygprof_instrument needs at least one target.")
  endif()

  get_property(prefix GLOBAL PROPERTY _cygprof_prefix)
  foreach(name IN LISTS ARGN)
    _cygprof_resolve(target "${name}")
    # A library's own headers may include cygprof.h, so its users get the folder too. An installed export does not.
    target_include_directories(${target} SYSTEM PUBLIC "$<BUILD_INTERFACE:${prefix}/include>")
    # Makefiles compile an object again when its definitions change, but not when its launcher does.
    target_compile_definitions(${target} PRIVATE CYGPROF_INSTRUMENTED)
    set_property(TARGET ${target} PROPERTY _cygprof_is_instrumented TRUE)
  endforeach()

  # The launchers wait until the whole project has been read, as it may yet set its own or add targets.
  get_property(is_deferred GLOBAL PROPERTY _cygprof_is_deferred)
  if(NOT is_deferred)
    set_property(GLOBAL PROPERTY _cygprof_is_deferred TRUE)
    cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _cygprof_set_launchers "${CMAKE_SOURCE_DIR}")
  endif()
endfunction()

# Sets `result` to the target that `name` stands for, or stops with the reason why it cannot be instrumented.
function(_cygprof_resolve result name)
  if(NOT TARGET "${name}")
    message(FATAL_ERROR "cygprof_instrument: ${name} is not a target. Call it after add_executable or add_library.")
  endif()
  get_property(is_imported TARGET ${name} PROPERTY IMPORTED)
  get_property(type TARGET ${name} PROPERTY TYPE)
  if(is_imported)
    message(FATAL_ERROR "cygprof_instrument: ${name} is imported, so this project does not compile it. "
                        "Instrument it in its own build, or time it as it is with cygprof run --patch.")
  elseif(type STREQUAL "INTERFACE_LIBRARY")
    message(FATAL_ERROR "cygprof_instrument: ${name} is an interface library, so its code is compiled by the "
                        "targets that use it. Instrument those.")
  elseif(NOT type MATCHES "^EXECUTABLE$|_LIBRARY$")
    message(FATAL_ERROR "cygprof_instrument: ${name} is a custom target, so CMake does not compile it.")
  endif()
  get_property(target TARGET ${name} PROPERTY NAME)
  set(${result} ${target} PARENT_SCOPE)
endfunction()

# Reports what can only be known once the project has been read.
function(_cygprof_check target is_instrumented)
  get_property(sources TARGET ${target} PROPERTY SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.(cu|hip|[fF][0-9]*)$")
  if(is_instrumented AND sources)
    message(WARNING "cygprof_instrument: only C and C++ get hooks, so these sources of ${target} do not: ${sources}")
  endif()

  get_property(owner TARGET ${target} PROPERTY PRECOMPILE_HEADERS_REUSE_FROM)
  if(TARGET "${owner}")
    get_property(owner_is_instrumented TARGET ${owner} PROPERTY _cygprof_is_instrumented)
    if(NOT "${owner_is_instrumented}" STREQUAL "${is_instrumented}")
      message(FATAL_ERROR "cygprof_instrument: ${target} reuses the precompiled header of ${owner}, so they need the "
                          "same flags. Instrument both.")
    endif()
  endif()
endfunction()

function(_cygprof_set_launchers directory)
  # These tools must see the real compiler, and `cygprof cc` can look past them, so it goes before them.
  set(cache_pattern "([^;]*/)?(s?ccache|distcc|icecc)")
  get_property(targets DIRECTORY "${directory}" PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_property(is_instrumented TARGET ${target} PROPERTY _cygprof_is_instrumented)
    _cygprof_check(${target} "${is_instrumented}")
    # Older projects name ccache in this property, which comes before every launcher. It becomes a launcher.
    get_property(rule TARGET ${target} PROPERTY RULE_LAUNCH_COMPILE)
    if(is_instrumented AND "${rule}" MATCHES "^${cache_pattern}$" AND NOT rule MATCHES " ")
      set_target_properties(${target} PROPERTIES RULE_LAUNCH_COMPILE "")
      set_property(TARGET ${target} APPEND PROPERTY C_COMPILER_LAUNCHER "${rule}")
      set_property(TARGET ${target} APPEND PROPERTY CXX_COMPILER_LAUNCHER "${rule}")
    endif()
    foreach(language C CXX)
      get_directory_property(compiler DIRECTORY "${directory}" DEFINITION CMAKE_${language}_COMPILER_ID)
      if(is_instrumented)
        _cygprof_add_launcher(${target} ${language}_COMPILER_LAUNCHER --strict)
      endif()
      # With gcc's LTO, a static or object library gets its hooks in the link of whichever target uses it, and
      # generator expressions can hide which that is. Such a link adds none to code that was compiled without them.
      if(is_instrumented OR compiler STREQUAL "GNU")
        _cygprof_add_launcher(${target} ${language}_LINKER_LAUNCHER)
      endif()
    endforeach()
  endforeach()

  get_property(children DIRECTORY "${directory}" PROPERTY SUBDIRECTORIES)
  foreach(child IN LISTS children)
    _cygprof_set_launchers("${child}")
  endforeach()
endfunction()

# Puts `cygprof cc` after the target's own launcher, but before the words at its end that match the caller's
# `cache_pattern`. Further arguments are options for `cygprof cc`.
function(_cygprof_add_launcher target property)
  get_property(prefix GLOBAL PROPERTY _cygprof_prefix)
  get_property(launcher TARGET ${target} PROPERTY ${property})
  if("${launcher}" MATCHES "(^|[/;])cygprof;cc(;|$)")
    return()
  endif()
  string(REGEX MATCH "(;${cache_pattern})+$" behind ";${launcher}")
  string(REGEX REPLACE "(;${cache_pattern})+$" "" in_front ";${launcher}")
  set_property(TARGET ${target} PROPERTY ${property} ${in_front} "${prefix}/bin/cygprof" cc ${ARGN} ${behind})
endfunction()

cmake_policy(POP)
