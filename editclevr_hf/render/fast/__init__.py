"""A small path tracer in numba.

Paths advance in batches, one lane each, through stages that are plain loops over the lanes.
The loops hold float32 arithmetic and no calls, so that the compiler turns them into SIMD code.
"""
