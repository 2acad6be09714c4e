"""Peak memory of `cmdr add`, for a short file and a long one, each into a new library.

    python -m benchmarks.memory short.pdf long.pdf

Fails if the last file's peak is more than 25% above the first's.
"""

import argparse
import json
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.processes import resident_megabytes, start_cmdr

SAMPLE_SECONDS = 0.1
ALLOWED_RATIO = 1.25


def measure(pdf: Path) -> dict[str, float]:
    with TemporaryDirectory() as scratch:
        started, peak = time.monotonic(), 0
        process = start_cmdr(Path(scratch), "add", pdf)
        while process.poll() is None:
            peak = max(peak, resident_megabytes(process))
            time.sleep(SAMPLE_SECONDS)
        if process.returncode:
            sys.exit(f"{pdf} was not indexed")
        disk = sum(path.stat().st_size for path in Path(scratch).rglob("*") if path.is_file())
    seconds = round(time.monotonic() - started, 1)
    return {"peak MB": peak, "disk MB": round(disk / 10**6, 1), "seconds": seconds}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pdfs", nargs="+", type=Path)
    figures = {pdf.name: measure(pdf) for pdf in parser.parse_args().pdfs}
    peaks = [each["peak MB"] for each in figures.values()]
    print(json.dumps({**figures, "ratio": round(peaks[-1] / peaks[0], 2)}, indent=1))
    sys.exit(peaks[-1] > ALLOWED_RATIO * peaks[0])


if __name__ == "__main__":
    main()
