#!/usr/bin/env bash
# Has pip build a wheel of the last commit from its git URL, and uses it in a new environment outside the checkout.
# It takes as long as the library's own build unless ccache has seen that, so CI runs it and CTest does not.
# If the Python that HIPFUSE_TEST_PYTHON names has PyTorch, the entry point for torch.compile is tried too.
# Usage: wheel.sh FOLDER [PIP_WHEEL_OPTION...]
set -euo pipefail
work=$(realpath -m "$1")
shift
cd "$(dirname "$0")/../.."
url=git+file://$PWD@$(git rev-parse HEAD)

rm -rf "$work/wheels"
mkdir -p "$work/wheels"
outside=$(mktemp -d)
trap 'rm -rf "$outside"' EXIT
python=${HIPFUSE_TEST_PYTHON:-python3}
"$python" -m venv "$outside/venv"
pip=("$outside/venv/bin/pip" -q --disable-pip-version-check)

# pip clones into TMPDIR. There, a build folder named as the checkout's gives the compiler the same relative paths.
# Its name must be the same too, and scikit-build-core would take the one that built Python.
export CC=${CC:-cc} CXX=${CXX:-c++}
TMPDIR=$work "${pip[@]}" wheel --no-deps --no-cache-dir -w "$work/wheels" --config-settings build-dir=build "$@" "$url"
"${pip[@]}" install "$work"/wheels/hipfuse-*.whl

cd "$outside"
export HIPFUSE_DEVICE=cpu HIPFUSE_CACHE_DIR=$outside/cache
venv/bin/python -I - <<'END'
from importlib import metadata, resources
from pathlib import Path

import numpy as np

import hipfuse as hf

@hf.fuse
def softmax(x):
    e = hf.exp(x - x.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)

x = np.log(np.float32([[1, 3], [4, 1]]))
np.testing.assert_allclose(softmax(x), [[0.25, 0.75], [0.8, 0.2]], rtol=1e-5)
assert "1 kernel" in softmax.explain(x)
softmax.graph(x).save("softmax.json")

assert metadata.version("hipfuse") == hf.__version__
assert metadata.entry_points(group="torch_dynamo_backends").names == {"hipfuse"}
assert resources.files("hipfuse").joinpath("py.typed").is_file()
ours = [line for line in Path("/proc/self/maps").read_text().splitlines() if "libhipfuse" in line or "libfmt" in line]
assert ours and all("site-packages/hipfuse/lib" in line for line in ours), ours
END
venv/bin/hipfuse explain softmax.json >/dev/null
venv/bin/bench_fusion --quick --filter sm_scale_shift >/dev/null

packages=$("$python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
if [[ -d $packages/torch ]]; then
    TORCHINDUCTOR_CACHE_DIR=$outside/graphs venv/bin/python -IB - "$packages" <<'END'
import sys

sys.path.append(sys.argv[1])
import torch

x = torch.linspace(0, 1, 8, requires_grad=True)
torch.compile(lambda x: x.sin().sum(), backend="hipfuse")(x).backward()
torch.testing.assert_close(x.grad, x.cos())
assert sys.modules["hipfuse"].cache_counts()["compiles"] == 2
END
fi
echo "The wheel works: $(du -h "$work"/wheels/hipfuse-*.whl)"
