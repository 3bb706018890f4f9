"""Using all cores, on worker processes that share this process's arrays.

Threads would wait for the interpreter's lock between NumPy's short calls. Work is cut
into pieces by the number of cores alone, and whoever is ready takes a piece. So the
result is the same while workers are starting, busy elsewhere, or not allowed at all.
"""

from skdigits._workers._cores import available_cores, one_blas_thread, using_cores
from skdigits._workers._malloc import keep_freed_memory, reusing_freed_memory
from skdigits._workers._map import parallel_map
from skdigits._workers._pool import WorkerPool
from skdigits._workers._serving import exit_with_parent

__all__ = [
    "WorkerPool",
    "available_cores",
    "exit_with_parent",
    "keep_freed_memory",
    "one_blas_thread",
    "parallel_map",
    "reusing_freed_memory",
    "using_cores",
]
