find_package(Catch2 QUIET)
dlfeed_require(Catch2_FOUND "Catch2" catch2)
if(Catch2_VERSION_MAJOR EQUAL 2)
  add_library(test-main STATIC support/main.cc)
  target_link_libraries(test-main PUBLIC Catch2::Catch2)
  target_compile_options(test-main PRIVATE -O0)
else()
  add_library(test-main ALIAS Catch2::Catch2WithMain)
endif()

# A program of tests from the files that match the patterns.
function(dlfeed_tests name)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  add_executable(${name}-tests ${sources})
  dlfeed_own_code(${name}-tests)
  set_target_properties(${name}-tests PROPERTIES UNITY_BUILD ${DLFEED_UNITY} UNITY_BUILD_BATCH_SIZE 0)
  # Optimising the tests themselves would take longer than it saves.
  target_compile_options(${name}-tests PRIVATE -O0)
  target_link_libraries(${name}-tests PRIVATE dlfeed::static test-main ${DLFEED_LIBRARIES})
  add_test(NAME ${name} COMMAND ${name}-tests ${${name}_selection})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT no_proxy=127.0.0.1)
endfunction()

dlfeed_tests(core core/*.cc samplers/*.cc)
dlfeed_tests(image image/*_test.cc transforms/*.cc)
dlfeed_tests(dataset formats/*.cc dataset/*.cc)
# The loader's tests take longest, so their two halves run side by side.
set(loader_selection --filenames-as-tags "~[#batches_test]~[#ranks_test]")
dlfeed_tests(loader loader/*.cc tune/*.cc)
add_test(NAME loader-orders COMMAND loader-tests --filenames-as-tags "[#batches_test],[#ranks_test]")
add_library(faults SHARED support/faults.cc)
dlfeed_own_code(faults)
target_link_libraries(faults PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(core-tests SYSTEM PRIVATE ${DLFEED_DLPACK_DIR})

find_path(DLFEED_SIMDE_DIR simde/x86/avx512.h)
dlfeed_require(DLFEED_SIMDE_DIR "SIMDe" libsimde-dev)
add_library(emulated-simd OBJECT image/emulated_avx512.cc image/emulated_neon.cc)
dlfeed_own_code(emulated-simd)
target_include_directories(emulated-simd SYSTEM PRIVATE ${DLFEED_SIMDE_DIR})
target_link_libraries(emulated-simd PRIVATE dlfeed::static)
# The instructions wrap around, and SIMDe writes them as signed arithmetic.
target_compile_options(emulated-simd PRIVATE -Og -Wno-psabi -fwrapv)
target_link_libraries(image-tests PRIVATE emulated-simd)

# The double is named like the driver, so `dlopen` finds it in any program that links it.
add_library(fake-driver SHARED cuda/fake_driver.cc)
dlfeed_own_code(fake-driver)
set_target_properties(fake-driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY fake-driver)
target_include_directories(fake-driver SYSTEM PUBLIC ${DLFEED_CUDA_INCLUDE_DIR})
dlfeed_tests(cuda cuda/api_test.cc cuda/pinned_test.cc cuda/gpu_watch_test.cc)
target_link_libraries(cuda-tests PRIVATE fake-driver)
add_test(NAME cuda-without-gpu COMMAND cuda-tests "[without-gpu]")

add_library(fake-nvml SHARED cuda/fake_nvml.cc)
dlfeed_own_code(fake-nvml)
set_target_properties(fake-nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY fake-driver)
target_include_directories(fake-nvml SYSTEM PUBLIC ${DLFEED_NVML_INCLUDE_DIR})
target_link_libraries(cuda-tests PRIVATE fake-nvml)

if(NOT DLFEED_SANITIZE)
  # It replaces operator new, as the sanitizers do.
  dlfeed_tests(footprint footprint_test.cc)

  pkg_check_modules(open_mpi QUIET IMPORTED_TARGET ompi-c)
  dlfeed_require(open_mpi_FOUND "Open MPI" libopenmpi-dev)
  add_executable(mpi-cover mpi/cover.cc)
  dlfeed_own_code(mpi-cover)
  target_compile_definitions(mpi-cover PRIVATE OMPI_SKIP_MPICXX)
  target_link_libraries(mpi-cover PRIVATE dlfeed::dlfeed PkgConfig::open_mpi)
  add_library(loopback-only SHARED mpi/loopback_only.cc)
  # The ranks talk through shared memory and loopback alone.
  add_test(NAME mpi COMMAND mpirun --allow-run-as-root --oversubscribe --mca pml ob1 --mca btl self,vader
                            --mca oob_tcp_if_include lo -n 3 $<TARGET_FILE:mpi-cover>)
  set_tests_properties(mpi PROPERTIES PASS_REGULAR_EXPRESSION "5 samplers cover once on 3 ranks"
                                      ENVIRONMENT LD_PRELOAD=$<TARGET_FILE:loopback-only>)

  dlfeed_tests(gpu cuda/gpu_test.cc)
  target_include_directories(gpu-tests SYSTEM PRIVATE ${DLFEED_CUDA_INCLUDE_DIR})
  set_tests_properties(gpu PROPERTIES SKIP_REGULAR_EXPRESSION "There is no GPU")
endif()
