"""CPU time from a YUYV frame to picture and reward, and picture error, beside the paper's way."""

import statistics
import time
from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

from benchmarks.paper_frame_path import PaperFramePath
from harness.bench.filming import CONDITIONS, film_game, picture_error
from robotroller.virtual.camera_physics import CameraPhysics
from robotroller.virtual.optics import Optics
from robotroller.vision.clip import SearchingReader

Frame = NDArray[np.uint8]


def cpu_ms(read: Callable[[Frame], object], frames: list[Frame]) -> list[float]:
    times = []
    for frame in frames:
        started_s = time.process_time()
        read(frame)
        times.append(1000 * (time.process_time() - started_s))
    return times


def compare_speed(game: str, width: int, height: int) -> None:
    # More frames than the processor's caches hold, so each comes from memory, as a new one does.
    frames = [shot.yuyv for shot in film_game(Optics(CameraPhysics(), width, height), game, 120)]
    ours, theirs = SearchingReader(), PaperFramePath()
    our_ms, their_ms = [], []
    for _ in range(3):
        our_ms += cpu_ms(ours.read, frames)
        their_ms += cpu_ms(theirs.read, frames)
    our_median, their_median = statistics.median(our_ms), statistics.median(their_ms)
    print(
        f"{game:9} {width}x{height:<5} ours {our_median:.3f} ms, "
        f"the paper's {their_median:.1f} ms: {their_median / our_median:.0f}x"
    )


def compare_pictures(name: str, physics: CameraPhysics) -> None:
    ours, theirs = SearchingReader(), PaperFramePath()
    our_errors, their_errors = [], []
    for shot in film_game(Optics(physics), "MsPacman", 20):
        if (picture := ours.read(shot.yuyv).picture) is not None:
            our_errors.append(picture_error(picture, shot.true_picture))
        if (their_picture := theirs.read(shot.yuyv)) is not None:
            their_errors.append(picture_error(their_picture, shot.true_picture))
    our_error, their_error = (
        f"{np.mean(errors):.1f} in {len(errors)} frames" if errors else "no picture"
        for errors in (our_errors, their_errors)
    )
    print(f"{name:20} ours {our_error}, the paper's {their_error}")


def main() -> None:
    cv2.setNumThreads(0)
    print("Median CPU time a frame, on simulated camera frames")
    for game in ("Pong", "MsPacman"):
        for size in ((640, 360), (1280, 720), (1920, 1080)):
            compare_speed(game, *size)
    print("\nPicture error in grey levels, Ms. Pac-Man at 1280x720")
    for name, physics in CONDITIONS.items():
        compare_pictures(name, physics)


if __name__ == "__main__":
    main()
