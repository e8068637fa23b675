#!/usr/bin/env bash
# Installs a build, moves the tree, and uses it from outside the checkout. Usage: installed.sh BUILD_FOLDER
set -euo pipefail
trap 'echo "Failed at line $LINENO: $BASH_COMMAND" >&2' ERR
build=$(realpath "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp -r "$(dirname "$0")/../../examples" "$work"
cd "$work"
: "${CC:=cc}" "${CXX:=c++}"
export HIPFUSE_DEVICE=cpu HIPFUSE_CACHE_DIR=$work/examples-build/test-cache

cmake --install "$build" --prefix first >/dev/null
mv first moved
lib=$work/moved/${LIBDIR:-lib}
plugin=$lib/hipdnn_plugins/engines/libhipfuse_plugin.so

echo "Nothing refers to the build"
readelf -d "$lib"/*.so "$plugin" | cat - "$lib"/cmake/hipfuse/* "$lib"/pkgconfig/* >references
if grep -F "$build" references; then exit 1; fi
grep -q 'soname: \[libhipfuse\.so\.[0-9]' references
if [[ -d moved/bin ]]; then moved/bin/hipfuse --version; fi

echo "Each library exports its own interface alone"
exports_only() {
    nm -DC --defined-only --format=just-symbols "$1" >symbols
    [[ -s symbols ]]
    if grep -vE "$2" symbols; then exit 1; fi
}
public='Graph|Handle|DeviceBuffer|ScalarValue|TensorAttributes|(I|Base|Pointwise|Reduction)Node|to_string|get_\w+|is\w+Mode|ops'
exports_only "$lib/libhipfuse.so" "^((typeinfo|typeinfo name|vtable) for )?hipfuse::($public)\b"
exports_only "$lib/libhipfuse_hipdnn.so" '^hipdnn(Backend|Create|Destroy|Get|Set|Peek)'
exports_only "$plugin" '^hipdnn(Engine)?Plugin'

echo "find_package"
cmake -S examples -B examples-build -DCMAKE_PREFIX_PATH="$work/moved" >/dev/null
cmake --build examples-build --target example_hipdnn_frontend example_hipdnn_descriptors >/dev/null
examples-build/example_hipdnn_frontend
examples-build/example_hipdnn_descriptors

echo "Programs that ask for 0.1 or 0.2 get this version, and those that ask for a later one do not"
finds() {
    rm -rf asker asker-build
    mkdir asker
    printf '%s\n' 'cmake_minimum_required(VERSION 3.25)' 'project(asker NONE)' "find_package(hipfuse $1 REQUIRED)" >asker/CMakeLists.txt
    cmake -S asker -B asker-build -Dhipfuse_DIR="$lib/cmake/hipfuse" >/dev/null 2>&1
}
finds 0.1
finds 0.2
if finds 0.99; then exit 1; fi

echo "pkg-config"
export PKG_CONFIG_PATH=$lib/pkgconfig
strict=(-Wall -Wextra -Wpedantic -Werror)
read -ra includes < <(pkg-config --cflags hipfuse-hipdnn)
read -ra libraries < <(pkg-config --libs hipfuse-hipdnn)
"$CC" -std=c99 "${strict[@]}" "${includes[@]}" examples/hipdnn_descriptors.c "${libraries[@]}" -o descriptors
LD_LIBRARY_PATH=$lib ./descriptors

echo "Each of hipDNN's headers stands alone in C++17"
find moved \( -path '*/hipdnn/*.hpp' -o -name 'cudnn*.h' \) -printf '#include "%p"\n' | split -l 1 --additional-suffix=.cpp - alone
"$CXX" -std=c++17 -fsyntax-only "${strict[@]}" "${includes[@]}" alone*.cpp

if [[ -d ${HIP_HEADERS:-} ]]; then
    echo "They go with HIP's own headers, in either order"
    hip=(-fsyntax-only -w -D__HIP_PLATFORM_AMD__ "${includes[@]}" -idirafter "$HIP_HEADERS")
    "$CXX" -std=c++17 "${hip[@]}" -include hip/hip_runtime.h examples/hipdnn_frontend.cpp
    "$CC" -std=c11 "${hip[@]}" -include hipdnn_backend.h -include hip/hip_runtime_api.h examples/hipdnn_descriptors.c
fi
