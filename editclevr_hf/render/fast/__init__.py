"""A small path tracer in numba. `renderer.py` is the way in, and `tracer.py` has the main loop.

Paths are traced in batches. Each has a "lane": one index into every array of `records.PATHS`.
A batch passes through steps (cast, shade, light, bounce) that are plain loops over the lanes.

The compiler turns those loops into SIMD code only if they hold float32 arithmetic, no calls and
no branches. That is why kernels write `a & b` for `a and b`, and `x if c else y` for an `if`.

Under `fastmath` the compiler regroups arithmetic, and even the order of two independent statements
can change how it rounds. So compare many frames before and after any change to a kernel.
"""
