"""Launches the cubin of split/Inputs/trapping.cu with its flag clear and then set.

Usage: trap.py CUBIN
"""

import ctypes
import pathlib
import sys

from probe import Driver, DriverError

THREADS, DATA_BYTES = 384, 200 * 256 * 4

driver = Driver()
driver.cuCtxSetCurrent(driver.get(ctypes.c_void_p, "cuDevicePrimaryCtxRetain", driver.device))
module = driver.get(ctypes.c_void_p, "cuModuleLoadData", pathlib.Path(sys.argv[1]).read_bytes())
kernel = driver.get(ctypes.c_void_p, "cuModuleGetFunction", module, b"k")
data, flag = (
    driver.get(ctypes.c_uint64, "cuMemAlloc_v2", ctypes.c_size_t(n)) for n in (DATA_BYTES, 8)
)
steps = ctypes.c_int(10)
parameters = (ctypes.c_void_p * 3)(*map(ctypes.addressof, (data, flag, steps)))
for stops in (0, 1):
    driver.cuMemsetD32_v2(flag, stops, ctypes.c_size_t(2))
    driver.cuLaunchKernel(kernel, 1, 1, 1, THREADS, 1, 1, 0, None, parameters, None)
    try:
        driver.cuCtxSynchronize()
        print(f"flag {stops}: ran")
    except DriverError as error:
        print(f"flag {stops}: {error}")
