"""A GoPro on loopback: real H.264 in MPEG-TS, which stops when the keep-alives do."""

import socket
import threading
import time
from fractions import Fraction
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, cycle

import av
import numpy as np


def free_udp_port():
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class GoProStandIn:
    """The HERO4 hears keep-alives on the port that it streams to, so it needs its own address."""

    HOST = "127.0.0.2"

    def __init__(self, image, patience_s=3.5, rate_hz=15):
        self.requests, self.keep_alives, self.lose_packets = [], 0, 0
        self.is_on, self.udp_port = True, free_udp_port()
        self._image, self._patience_s, self._rate_hz = image, patience_s, rate_hz
        self._until_s, self._is_closed = 0.0, False
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self._socket.bind((self.HOST, self.udp_port))
        self._socket.settimeout(0.1)
        camera = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                if camera.is_on:
                    camera._obey(self.path)
                    self.send_response(200)
                    self.end_headers()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer((self.HOST, 0), Handler)
        self.address = f"{self.HOST}:{self._server.server_port}"
        jobs = (self._server.serve_forever, self._listen, self._stream)
        self._threads = [threading.Thread(target=job, daemon=True) for job in jobs]
        for thread in self._threads:
            thread.start()

    @property
    def is_streaming(self):
        return time.monotonic() < self._until_s

    def power_off(self):
        self.is_on, self._until_s = False, 0.0

    def close(self):
        self._is_closed, self._until_s = True, 0.0
        self._server.shutdown()
        for thread in self._threads:
            thread.join()
        self._server.server_close()
        self._socket.close()

    def write(self, content):
        for start in range(0, len(content), 1316):
            if self.lose_packets:
                self.lose_packets -= 1
            else:
                self._socket.sendto(content[start : start + 1316], ("127.0.0.1", self.udp_port))

    def _obey(self, path):
        self.requests.append(path)
        if "start" in path:
            self._until_s = time.monotonic() + self._patience_s
        elif path.endswith("/stop"):
            self._until_s = 0.0
        elif path.endswith("/keep_alive"):
            self._stay_awake()

    def _stay_awake(self):
        self.keep_alives += 1
        if self.is_streaming:
            self._until_s = time.monotonic() + self._patience_s

    def _listen(self):
        while not self._is_closed:
            try:
                if self._socket.recv(99) == b"_GPHD_:0:0:2:0.000000\n":
                    self._stay_awake()
            except OSError:
                continue

    def _stream(self):
        while not self._is_closed:
            time.sleep(0.02)
            if self.is_streaming:
                with av.open(self, "w", format="mpegts", options={"flush_packets": "1"}) as output:
                    self._send_frames(output)

    def _send_frames(self, output):
        options = {"preset": "ultrafast", "tune": "zerolatency", "g": "8"}
        stream = output.add_stream("libx264", self._rate_hz, options)
        shakes = cycle((1, -1))  # a still picture would be taken for a frozen camera
        stream.codec_context.height, stream.codec_context.width = self._image.shape[:2]
        start_s = time.monotonic()
        for index in count():
            time.sleep(max(start_s + index / self._rate_hz - time.monotonic(), 0))
            if not self.is_streaming:
                return
            self._image = np.roll(self._image, next(shakes), axis=1)
            frame = av.VideoFrame.from_ndarray(self._image, format="rgb24")
            frame.pts, frame.time_base = index, Fraction(1, self._rate_hz)
            output.mux(stream.encode(frame))
