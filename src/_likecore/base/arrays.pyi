# These aliases exist for the other stubs only.
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Doubles: TypeAlias = NDArray[np.float64]
Numbers: TypeAlias = NDArray[Any]  # float64 or int64
