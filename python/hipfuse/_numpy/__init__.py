"""The front end for NumPy's arrays, which CuPy's shares."""

from hipfuse._numpy.library import NumPy

LIBRARY = NumPy()
