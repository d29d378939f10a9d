"""Starts a GoPro's stream and keeps it alive."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

_HTTP_TIMEOUT_S = 3.0
_HERO4_KEEP_ALIVE = b"_GPHD_:0:0:2:0.000000\n"
_KEEP_ALIVE_S = 2.5


@dataclass(frozen=True)
class _Protocol:
    http_port: int
    prepare: tuple[str, ...]  # a camera refuses these when there is nothing to stop
    start: str
    stop: tuple[str, ...] = ()
    keep_alive: str | None = "/gopro/camera/keep_alive"


_PREVIEW = "/gopro/camera/stream"
_USB_CONTROL = "/gopro/camera/control/wired_usb?p="
PROTOCOLS = {
    "gopro-hero4": _Protocol(
        80, (), "/gp/gpControl/execute?p1=gpStream&a1=proto_v2&c1=restart", keep_alive=None
    ),
    "gopro-wifi": _Protocol(
        8080, (f"{_PREVIEW}/stop",), f"{_PREVIEW}/start?", (f"{_PREVIEW}/stop",)
    ),
    "gopro-usb": _Protocol(
        8080, (f"{_USB_CONTROL}1", f"{_PREVIEW}/stop"), f"{_PREVIEW}/start?", (f"{_PREVIEW}/stop",)
    ),
    "gopro-webcam": _Protocol(
        8080,
        (f"{_USB_CONTROL}0", "/gopro/webcam/stop"),
        "/gopro/webcam/start?res=7&fov=0&",  # 720p and Wide, whatever it was last used with
        ("/gopro/webcam/stop", "/gopro/webcam/exit"),
    ),
}


@contextmanager
def streaming(source: str, udp_port: int) -> Iterator[str]:
    """Gives the address at which the camera's MPEG-TS arrives, for as long as it is open."""
    address = urlsplit(source)
    protocol, host = PROTOCOLS[address.scheme], address.hostname or ""
    done = threading.Event()

    def get(path: str) -> int:
        # Not urllib, which would hand the request to any proxy in the environment.
        connection = HTTPConnection(host, address.port or protocol.http_port, _HTTP_TIMEOUT_S)
        try:
            connection.request("GET", path)
            return connection.getresponse().status
        except HTTPException as error:
            raise OSError(f"not a GoPro's answer: {error!r}") from None
        finally:
            connection.close()

    def keep_alive() -> None:
        while not done.is_set():
            with suppress(OSError):  # the stream then stalls, and the caller reconnects
                if protocol.keep_alive:
                    get(protocol.keep_alive)
                else:
                    datagrams.send(_HERO4_KEEP_ALIVE)
            done.wait(_KEEP_ALIVE_S)

    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as datagrams:
        datagrams.connect((host, udp_port))
        for path in protocol.prepare:
            get(path)
        # Early firmware has no `port`, so it is sent only when it is not the default.
        port = f"port={udp_port}" if udp_port != 8554 and protocol.keep_alive else ""
        if (status := get((protocol.start + port).rstrip("?&"))) != 200:
            raise OSError(f"the camera refused to stream (HTTP {status}); is it busy or recording?")
        keeper = threading.Thread(target=keep_alive, daemon=True)
        keeper.start()
        try:
            # Listens only on the interface that faces the camera.
            yield f"udp://@:{udp_port}?localaddr={datagrams.getsockname()[0]}"
        finally:
            done.set()
            keeper.join()
            with suppress(OSError):
                for path in protocol.stop:
                    get(path)
