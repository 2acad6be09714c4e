"""RapidOCR as it comes, on a folder of pictures. Loading its models is not timed."""

import time
from pathlib import Path

from rapidocr import RapidOCR
from shared import answer


def read(folder: Path) -> tuple[float, list[str]]:
    """The seconds, and each picture's text."""
    engine, pictures = RapidOCR(params={"Global.log_level": "error"}), sorted(folder.glob("*.png"))
    engine(pictures[0])
    start = time.perf_counter()
    texts = ["\n".join(getattr(engine(picture), "txts", None) or ()) for picture in pictures]
    return time.perf_counter() - start, texts


if __name__ == "__main__":
    answer(read=read)
