"""Video and telemetry clients on loopback: PORT VIDEO TELEMETRY STALLED_OF_EACH."""

import contextlib
import selectors
import socket
import sys
import time

_LIFETIME_S = 1800
_VIDEO = b'GET /api/depth/stream HTTP/1.1\r\nHost: localhost\r\n\r\n'
_TELEMETRY = (
    b'GET /ws/telemetry HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade\r\n'
    b'Upgrade: websocket\r\nSec-WebSocket-Version: 13\r\n'
    b'Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n\r\n'
)


def connect(port: int, request: bytes) -> socket.socket:
    """Keep asking until the bridge is up and has depth."""
    for _ in range(300):
        with contextlib.suppress(ConnectionError):
            client = socket.create_connection(('127.0.0.1', port), 10)
            client.sendall(request)
            if client.recv(12).endswith((b'200', b'101')):
                return client
            client.close()
        time.sleep(0.1)
    raise TimeoutError('the bridge did not accept a viewer')


def main() -> None:
    """Read all that comes, except on the stalled connections."""
    port, video, telemetry, stalled = map(int, sys.argv[1:])
    selector, held, buffer = selectors.DefaultSelector(), [], bytearray(1 << 20)
    for request, count in ((_VIDEO, video), (_TELEMETRY, telemetry)):
        for index in range(count):
            held.append(connect(port, request))
            if index >= stalled:
                selector.register(held[-1], selectors.EVENT_READ)
    end_s = time.monotonic() + _LIFETIME_S
    while time.monotonic() < end_s:
        for key, _ in selector.select(1):
            if not key.fileobj.recv_into(buffer):
                sys.exit('the bridge dropped a viewer that was reading')


if __name__ == '__main__':
    main()
