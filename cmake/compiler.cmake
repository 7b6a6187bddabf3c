set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

if(DLFEED_SANITIZE)
  add_compile_options(-fsanitize=${DLFEED_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${DLFEED_SANITIZE})
endif()

# Our warnings, and the internal headers.
function(dlfeed_own_code target)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR})
  # A fused multiply-add rounds differently, and batches must not depend on the CPU.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wconversion -Wno-sign-conversion -ffp-contract=off)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
    # GCC notes there that its version 10.1 changed how pairs are passed.
    target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-psabi>)
  endif()
  if(DLFEED_WERROR)
    target_compile_options(${target} PRIVATE -Werror)
  endif()
endfunction()
