import shutil
from contextlib import ExitStack, closing

import numpy as np
import pytest

from gopro_stand_in import GoProStandIn
from helpers import wait_for, write_video
from thalweg.config import LiveConfig
from thalweg.errors import ThalwegError
from thalweg.sources.live import gopro
from thalweg.sources.live.camera import CaptureClock, LiveCamera
from thalweg.sources.live.feeds import feed_for

IMAGE = np.random.default_rng(0).integers(0, 255, (12, 16, 3), np.uint8).repeat(20, 0).repeat(20, 1)


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


def watch(stack, **settings):
    pictures = []
    deliver = lambda capture, _: pictures.append(capture.picture(capture.size))  # noqa: E731
    camera = LiveCamera(feed_for(LiveConfig(**settings)), deliver)
    return stack.enter_context(closing(camera)), pictures


def watch_gopro(stack, scheme, **options):
    stand_in = stack.enter_context(closing(GoProStandIn(IMAGE, **options)))
    source = f"{scheme}://{stand_in.address}"
    return stand_in, *watch(stack, source=source, udp_port=stand_in.udp_port)


def is_intact(picture):
    return np.abs(picture.astype(int) - IMAGE).mean() < 10


@pytest.mark.parametrize(
    ("scheme", "requests"),
    [
        ("gopro-hero4", ["/gp/gpControl/execute?p1=gpStream&a1=proto_v2&c1=restart"]),
        ("gopro-wifi", ["/gopro/camera/stream/stop", "/gopro/camera/stream/start?port="]),
        (
            "gopro-usb",
            [
                "/gopro/camera/control/wired_usb?p=1",
                "/gopro/camera/stream/stop",
                "/gopro/camera/stream/start",
            ],
        ),
        (
            "gopro-webcam",
            [
                "/gopro/camera/control/wired_usb?p=0",
                "/gopro/webcam/stop",
                "/gopro/webcam/start?res=7&fov=0",
            ],
        ),
    ],
)
def test_a_gopro_streams_for_as_long_as_it_is_kept_alive(stack, monkeypatch, scheme, requests):
    monkeypatch.setattr(gopro, "_KEEP_ALIVE_S", 0.2)
    stand_in, camera, pictures = watch_gopro(stack, scheme, patience_s=1.5)
    wait_for(lambda: len(pictures) > 30)
    assert all(map(str.startswith, stand_in.requests, requests))
    assert is_intact(pictures[-1]) and camera.reconnections == 0 and stand_in.keep_alives > 5
    camera.close()
    wait_for(lambda: not stand_in.is_streaming)


def test_the_stream_comes_back_after_a_power_cycle(stack):
    stand_in, camera, pictures = watch_gopro(stack, "gopro-wifi")
    wait_for(lambda: pictures)
    stand_in.power_off()
    wait_for(lambda: camera.reconnections > 1)
    assert camera.problem
    pictures.clear()
    stand_in.is_on = True
    wait_for(lambda: pictures)
    assert camera.problem is None


def test_frames_built_on_lost_packets_are_never_delivered(stack):
    stand_in, camera, pictures = watch_gopro(stack, "gopro-hero4")
    for _ in range(3):
        enough = len(pictures) + 5
        wait_for(lambda enough=enough: len(pictures) > enough)
        stand_in.lose_packets = 9
    wait_for(lambda: len(pictures) > enough + 15)
    assert camera.damaged and all(map(is_intact, pictures))


def test_a_frame_that_queued_keeps_its_age():
    clock = CaptureClock()
    backlogs = [clock.backlog_s(*times) for times in ((0, 50.2), (0.1, 50.3), (0.2, 50.9))]
    assert backlogs == pytest.approx([0, 0, 0.5], abs=0.002)


def test_a_file_plays_round_and_round(stack, tmp_path):
    _, pictures = watch(stack, source=str(write_video(tmp_path / "a.mp4", [0, 100, 200])))
    wait_for(lambda: len(pictures) > 3)
    assert (pictures[0] == pictures[3]).all() and (pictures[0] != pictures[1]).any()


@pytest.mark.skipif(not shutil.which("gst-launch-1.0"), reason="GStreamer is not installed")
def test_a_gstreamer_pipeline_is_restarted_when_it_ends(stack):
    pipeline = (
        "videotestsrc is-live=true pattern=red num-buffers=30 ! video/x-raw,width=160,height=120"
    )
    camera, pictures = watch(stack, source=f"gstreamer: {pipeline}")
    wait_for(lambda: camera.reconnections and camera.problem is None)
    assert pictures[-1].shape == (120, 160, 3)
    assert pictures[-1][0, 0] == pytest.approx((255, 0, 0), abs=6)


def test_an_unplugged_device_is_named_and_tried_again(stack):
    camera, _ = watch(stack, source="/dev/video-that-is-not-there")
    wait_for(lambda: camera.reconnections > 1)
    assert "plugged in" in camera.problem


@pytest.mark.parametrize(
    ("source", "cause"),
    [(None, "not set"), ("gopro-wifi://", "address"), ("ftp://x", "not one of")],
)
def test_a_source_that_could_never_work_is_refused(source, cause):
    with pytest.raises(ThalwegError, match=cause):
        feed_for(LiveConfig(source=source))
