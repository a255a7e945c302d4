"""An HTTP/2 client that keeps to no limit, since it only writes and reads frames."""

import socket

from hpack import Encoder
from hyperframe import frame

PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame.SettingsFrame(0).serialize()


def head(stream, path, method="POST", flags=(), extra=()):
    fields = [(":method", method), (":scheme", "http"), (":authority", "127.0.0.1"), (":path", path), *extra]
    block = Encoder().encode([(*field, True) for field in fields], huffman=False)
    return frame.HeadersFrame(stream, block, flags=["END_HEADERS", *flags]).serialize()


def data(stream, body, end=False):
    return frame.DataFrame(stream, body, flags=["END_STREAM"] if end else []).serialize()


def reset(stream):
    return frame.RstStreamFrame(stream, error_code=8).serialize()


def stream_ids(count, after=0):
    return range(2 * after + 1, 2 * (after + count), 2)


class FrameClient:
    def __init__(self, port):
        self._socket = socket.create_connection(("127.0.0.1", port), timeout=20)
        self._file = self._socket.makefile("rb")
        self.send(PREFACE, frame.WindowUpdateFrame(0, 1 << 30).serialize())

    def send(self, *frames):
        self._socket.sendall(b"".join(frames))

    def next(self, *kinds):
        """The next frame of one of these classes. Empty DATA frames are passed over."""
        while header := self._file.read(9):
            received, length = frame.Frame.parse_frame_header(memoryview(header))
            received.parse_body(memoryview(self._file.read(length)))
            if isinstance(received, kinds) and (length or not isinstance(received, frame.DataFrame)):
                return received
        raise EOFError

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._file.close()
        self._socket.close()
