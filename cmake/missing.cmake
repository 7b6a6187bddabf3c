# Gathers what is missing, so that one message can name it all with one command.

set(dlfeed_missing "")
set(dlfeed_missing_packages "")

# Takes note of `what` and its Debian package, unless the variable `found` is true.
macro(dlfeed_need found what package)
  if(NOT ${found})
    list(APPEND dlfeed_missing "${what}")
    list(APPEND dlfeed_missing_packages ${package})
  endif()
endmacro()

function(dlfeed_describe_missing result)
  list(REMOVE_DUPLICATES dlfeed_missing)
  list(REMOVE_DUPLICATES dlfeed_missing_packages)
  list(JOIN dlfeed_missing ", " names)
  list(JOIN dlfeed_missing_packages " " packages)
  # CMake does not wrap an indented line, so the command can be copied.
  set(${result} "dlfeed needs ${names}. On Debian or Ubuntu, run:\n  sudo apt-get install ${packages}\n" PARENT_SCOPE)
endfunction()

function(dlfeed_stop_if_missing)
  if(dlfeed_missing)
    dlfeed_describe_missing(description)
    message(FATAL_ERROR "${description}")
  endif()
endfunction()

function(dlfeed_require found what package)
  dlfeed_need(${found} "${what}" ${package})
  dlfeed_stop_if_missing()
endfunction()
