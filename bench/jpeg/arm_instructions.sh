#!/usr/bin/env bash
# Counts the instructions that each way of decoding a JPEG's crop takes on 64-bit Arm, under qemu.
# Usage: bench/jpeg/arm_instructions.sh SYSROOT PROGRAM JPEG...  PROGRAM is jpeg-once from a cross build.
set -euo pipefail
(($# > 2)) || { sed -n '2,3s/^# //p' "$0" >&2 && exit 2; }
sysroot=$1 program=$2 files=("${@:3}")

# qemu lists each block of instructions when it translates it, and then names it each time that it runs.
count() {
  qemu-aarch64 -L "$sysroot" -d in_asm,exec,nochain "$program" "$1" "${files[@]}" 2>&1 | awk '
    /^Trace/ { if (listed) length_of[$3] = listed; listed = 0; total += length_of[$3]; next }
    /^0x/ { listed++ }
    END { printf "%.0f", total }'
}

common=$(count none)
for way in libjpeg indexed scanned; do
  echo "$way: $((($(count "$way") - common) / ${#files[@]})) instructions an image"
done
