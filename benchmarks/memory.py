"""A build's peak memory at 100 and 1,000 pairs. Cycles takes one sample a pixel, to save time."""

import tempfile

from measuring import against, command, no_arguments

no_arguments()
for engine, samples in (("fast", 4), ("cycles", 1)):
    peaks = []
    for scale in (0.005, 0.05):
        with tempfile.TemporaryDirectory() as folder:
            options = "--engine", engine, "--samples", samples, "--scale", scale
            peaks.append(command("build", folder, *options)[1])
    print(f"{engine}: {peaks[0]:.0f} MB at 100 pairs, {peaks[1]:.0f} MB at 1,000")
    against(f"{engine}: growth", peaks[1] / peaks[0], most=1.2)
