# shellcheck shell=bash
# The portable wheel, in a root with the glibc 2.28 and the libstdc++ of GCC 8, beside the packages that bundle the same
# libraries. That root is conda-forge's copy of AlmaLinux 8's glibc, and a Python.
# shellcheck source=tests/install/job.sh
source "$DLFEED_INSTALLS_DIR/source/tests/install/job.sh"
source "$tree/tests/install/debian_root.sh"

require_root
get_wheel 3.12
draw_pictures
conda=(micromamba create --quiet --yes --override-channels --channel conda-forge)
"${conda[@]}" --prefix "$PWD/old" --no-deps sysroot_linux-64=2.28 libstdcxx-ng=8.5 libgcc-ng=8.5 libzlib=1.2.11
cp --archive old/x86_64-conda-linux-gnu/sysroot root
cp --dereference old/lib/lib{stdc++.so.6,gcc_s.so.1,z.so.1} root/lib64
mkdir -p root/{dev,etc,proc,root,sys,tmp}
share_network
"${conda[@]}" --prefix "$PWD/root/opt/python" --relocate-prefix /opt/python python=3.12
rm -f root/opt/python/lib/lib{stdc++,gcc_s}.so*
expect '^glibc 2\.28$' in_root /opt/python/bin/python -c 'import os; print(os.confstr("CS_GNU_LIBC_VERSION"))'

cp --recursive "$wheel" "$pictures" "$tree"/examples/train.py "$tree"/tests/install/{beside,certificates}.py root/root
in_root /opt/python/bin/python -m venv venv
in_root venv/bin/pip install --quiet "${wheel##*/}"
pictures=pictures run_programs venv/bin in_root
train_in_python in_root venv/bin/python train.py train.lmdb

openssl req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test -addext subjectAltName=IP:127.0.0.1 \
  -keyout root/root/key.pem -out root/root/certificate.pem 2>/dev/null
in_root venv/bin/python certificates.py

in_root venv/bin/pip install --quiet --no-compile --no-cache-dir --only-binary :all: "${wheel##*/}[torch]" h5py pyarrow pillow \
  opencv-python-headless
in_root venv/bin/python beside.py dlfeed torch h5py pyarrow.parquet PIL.Image cv2
in_root venv/bin/python beside.py cv2 PIL.Image pyarrow.parquet h5py torch dlfeed
