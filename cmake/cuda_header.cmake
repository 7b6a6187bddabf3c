# The library needs no CUDA toolkit. Its tests and the GPU benchmark need only its cuda.h and nvml.h.

file(GLOB from_wheel ${PROJECT_SOURCE_DIR}/build/venv/lib/python*/site-packages/nvidia/*/include)
find_path(DLFEED_CUDA_INCLUDE_DIR cuda.h HINTS $ENV{CUDA_HOME}/include /usr/local/cuda/include ${from_wheel})
find_path(DLFEED_NVML_INCLUDE_DIR nvml.h HINTS $ENV{CUDA_HOME}/include /usr/local/cuda/include ${from_wheel})
if(DLFEED_TESTS AND NOT (DLFEED_CUDA_INCLUDE_DIR AND DLFEED_NVML_INCLUDE_DIR))
  message(FATAL_ERROR "The tests need cuda.h and nvml.h. scripts/test.sh gets them from NVIDIA's wheels; or set CUDA_HOME.")
endif()
