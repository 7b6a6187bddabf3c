# The library needs no CUDA toolkit. Its tests and the GPU benchmark need only its cuda.h and nvml.h.

file(GLOB from_wheel ${PROJECT_SOURCE_DIR}/build/venv/lib/python*/site-packages/nvidia/*/include)
# They are the same for every CPU, so a cross build takes the host's.
set(places HINTS $ENV{CUDA_HOME}/include /usr/local/cuda/include ${from_wheel} CMAKE_FIND_ROOT_PATH_BOTH)
find_path(DLFEED_CUDA_INCLUDE_DIR cuda.h ${places})
find_path(DLFEED_NVML_INCLUDE_DIR nvml.h ${places})
if(DLFEED_TESTS AND NOT (DLFEED_CUDA_INCLUDE_DIR AND DLFEED_NVML_INCLUDE_DIR))
  message(FATAL_ERROR "The tests need cuda.h and nvml.h. scripts/test.sh gets them from NVIDIA's wheels; or set CUDA_HOME.")
endif()
