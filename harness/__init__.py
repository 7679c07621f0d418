"""Experiments: one loop, the worlds that it runs in, and the folders that keep its results."""

import os

# NumPy's idle threads spin on the cores that torch and the rig need, which made `reactive` choose
# three times slower. It reads this when it is first imported.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
