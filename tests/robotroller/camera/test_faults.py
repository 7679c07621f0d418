import gc
import socket
import threading
import time
from pathlib import Path

import pytest

from robotroller.camera.discovery import find_cameras
from robotroller.errors import RigError
from robotroller.virtual.camera import VirtualCamera
from robotroller.virtual.camera_physics import CameraPhysics
from tests.robotroller.camera.pictures import plain, shows
from tests.robotroller.camera.waiting import fault_named, frame_where, take, until


def test_a_stall_is_a_fault_and_leaves_no_stale_frame(virtual, open_camera):
    camera = open_camera()
    before = take(camera)
    arrived = camera.status().frames
    until(lambda: camera.status().frames > arrived)  # This one is left waiting.
    virtual.stall()
    until(lambda: quiet_for_a_while(camera))
    assert not fault_named(camera, "camera_stalled").fatal
    assert camera.next_frame(0) is None

    virtual.stall(False)
    assert frame_where(camera, lambda _: camera.fault is None).sequence > before.sequence + 5


def quiet_for_a_while(camera):
    arrived = camera.status().frames
    time.sleep(0.3)
    return camera.status().frames == arrived


def test_a_long_stall_restarts_the_camera_and_is_a_fault_throughout(virtual, open_camera):
    camera = open_camera()
    before = take(camera)
    virtual.stall()
    until(lambda: camera.status().reconnections)
    assert camera.fault.name == "camera_stalled"
    virtual.stall(False)
    assert take(camera).sequence > before.sequence + 60
    until(lambda: camera.fault is None)


@pytest.mark.parametrize("renumbered", [False, True])
def test_an_unplugged_camera_returns_with_its_controls(virtual, open_camera, renumbered):
    camera = open_camera()
    virtual.show(plain(100))
    camera.set_control("exposure_mode", 1)
    camera.set_control("exposure", 40)
    before = frame_where(camera, shows(200))
    virtual.unplug()
    assert "same port" in fault_named(camera, "camera_unplugged").message
    assert camera.next_frame(0.1) is None

    virtual.plug_in(renumbered=renumbered)
    assert virtual.device.name == ("video1" if renumbered else "video0")
    after = take(camera)
    assert shows(200)(after)
    outage_frames = (after.completed_at_ns - before.completed_at_ns) * 30 / 1e9
    assert after.sequence - before.sequence == pytest.approx(outage_frames, abs=1)
    until(lambda: camera.fault is None)


def test_another_camera_is_never_taken_for_the_one_that_left(virtual, open_camera):
    camera = open_camera()
    virtual.show(plain(200))
    with VirtualCamera(CameraPhysics(), virtual.device.with_name("video7")) as other:
        virtual.unplug()
        other.device.rename(virtual.device)  # It even has the old name.
        fault_named(camera, "camera_unplugged")
        assert camera.next_frame(0.7) is None
        virtual.plug_in(renumbered=True)
        assert shows(200)(take(camera))


def test_a_camera_that_returns_too_slow_says_so(virtual, open_camera):
    camera = open_camera(format="YUYV")
    virtual.unplug()
    virtual.limit_rate("YUYV", 10)
    virtual.plug_in()
    assert "USB 3" in fault_named(camera, "camera_failed").message


@pytest.mark.parametrize("counted_twice", [False, True])
def test_only_dropped_frames_are_gaps_in_the_sequence(virtual, open_camera, counted_twice):
    if counted_twice:
        virtual.omit_end_of_frame()
    virtual.drop_frames(0.3)
    camera = open_camera(fps=60)
    frames = [take(camera) for _ in range(30)]
    period_ns = 1e9 / 60 / (1 + virtual.physics.clock_error_ppm / 1e6)
    for frame in frames:
        periods = (frame.captured_at_ns - frames[0].captured_at_ns) / period_ns
        assert frame.sequence - frames[0].sequence == pytest.approx(periods, abs=1e-3)
    assert camera.status().lost >= 3


@pytest.mark.parametrize("pixel_format", ["YUYV", "MJPG"])
def test_damaged_frames_are_never_delivered(virtual, open_camera, pixel_format):
    virtual.damage_frames(0.5)
    camera = open_camera(fps=60, format=pixel_format)
    for _ in range(20):
        assert take(camera).yuyv[-1].min() >= 16  # Damage zeroes the second half.
    assert camera.status().damaged >= 5
    virtual.damage_frames(1)
    fault_named(camera, "camera_stalled")


def test_a_missing_camera_gets_the_ones_that_exist(virtual, open_camera):
    with pytest.raises(RigError, match=r"no camera at .*video5.*video0 \(Virtual camera\)"):
        open_camera(device=virtual.device.with_name("video5"))


def test_what_is_no_camera_is_refused(tmp_path_factory, open_camera):
    folder = tmp_path_factory.mktemp("dev")
    (folder / "file").touch()
    for device in (folder / "file", folder):
        with pytest.raises(RigError, match="not a device that gives pictures"):
            open_camera(device=device)
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as dead:
        dead.bind(str(folder / "dead"))
    with pytest.raises(RigError, match="no camera at"):
        open_camera(device=folder / "dead")


def test_a_camera_has_one_user_at_a_time(open_camera):
    with open_camera() as first:
        with pytest.raises(RigError, match="Another program"):
            open_camera()
        take(first)
    take(open_camera())


def test_cameras_are_listed_by_their_stable_names(virtual):
    folder = virtual.device.parent
    (folder / "video1").touch()  # Gives no pictures.
    link = folder / "v4l/by-path/usb-0:2-video-index0"
    link.parent.mkdir(parents=True)
    link.symlink_to("../../video0")
    with VirtualCamera(CameraPhysics(), folder / "video10") as other:
        assert [found.device for found in find_cameras(virtual.device)] == [link, other.device]


def test_reconnecting_leaks_nothing(virtual, open_camera):
    def resources():
        maps = Path("/proc/self/maps").read_text().count("virtual-camera")
        return len(list(Path("/proc/self/fd").iterdir())), threading.active_count(), maps

    gc.collect()
    before = resources()
    camera = open_camera()
    for _ in range(3):
        take(camera)
        virtual.unplug()
        fault_named(camera, "camera_unplugged")
        virtual.plug_in()
    camera.close()
    until(lambda: all(now <= then for now, then in zip(resources(), before, strict=True)))
