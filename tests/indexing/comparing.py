import numpy as np


def assert_same_vectors(library, other):
    """Bit for bit, with each patch's place and each page's window."""
    for ours, theirs in zip(library.volumes(), other.volumes(), strict=True):
        pages = zip(library.shelf.vectors(ours), other.shelf.vectors(theirs), strict=True)
        for page, expected in pages:
            np.testing.assert_equal(vars(page), vars(expected))
