"""The front end for NumPy's arrays, which CuPy's shares."""

from hipfuse._numpy import composed, operands, random, ufuncs
from hipfuse._numpy.library import NumPy

LIBRARY = NumPy()


def supported() -> list[str]:
    """The public names of what a fused function can call, such as `numpy.exp`."""
    names = {*operands.FUNCTIONS, *composed.COMPOSED, *ufuncs.UFUNCS}
    names |= {f"random.{name}" for name in random.DRAWS} | {f"special.{name}" for name in ufuncs.SPECIAL}
    return sorted(
        f"{'scipy' if name.startswith('special.') else 'numpy'}.{name}" for name in names if "__" not in name
    )
