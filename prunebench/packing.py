"""Arrays inside JSON."""

import base64
import zlib

import numpy as np


def pack(values: np.ndarray) -> str:
    return base64.b64encode(zlib.compress(values.tobytes(), 3)).decode()


def unpack(text: str, dtype: str | np.dtype) -> np.ndarray:
    return np.frombuffer(zlib.decompress(base64.b64decode(text)), dtype=dtype)
