import random

from benchmarks.crashes import kill_and_check, rehearse


def test_a_kill_at_any_moment_leaves_a_sound_library(pump, make_pdf, tmp_path):
    pages = (
        f"Calibrate spectrometer number {n} against the tungsten lamp. " * 15 for n in range(8)
    )
    chance = random.Random(4)
    for number, operation in enumerate(rehearse([pump, make_pdf("lab.pdf", *pages)], tmp_path)):
        reached = kill_and_check(operation, chance.uniform(0.2, 0.8), tmp_path / f"kill-{number}")
        assert reached in ("before", "queued", "midway", "after")
