# The compilers and libraries of the portable wheel.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - sysroot_linux-64 =2.28
  - gxx_linux-64 =13
  - cmake
  - ninja
  - pkg-config
  - patchelf

  # These libraries link the system's libstdc++. Their later builds need a newer one than manylinux_2_28 promises.
  - tbb-devel =2021.7.0
  - libthrift =0.15.0=h362ad58_1
  - lerc =4.0.0=h27087fc_0
  # The other build has LZO, which is under the GPL.
  - libarchive =*=lgpl*
  # Later builds link libpsl, and through that ICU, which is half as large as all the rest.
  - libcurl =8.20

  - hdf5 =2.*=nompi*
  - lmdb =0.9
  - giflib =5
  - blosc
  - brotli
  - bzip2
  - cli11
  - dlpack
  - flatbuffers
  - fmt
  - lcms2
  - libavif
  - libboost-headers
  - libdeflate
  - libhwy
  - libjpeg-turbo
  - liblzf
  - liblzma-devel
  - libpng
  - libtiff
  - libutf8proc
  - libwebp-base
  - lz4-c
  - nlohmann_json
  - openssl
  - pugixml
  - rapidjson
  - snappy
  - xxhash
  - zlib
  - zstd
