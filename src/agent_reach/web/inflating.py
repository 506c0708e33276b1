"""Undoes a body's `Content-Encoding` in small steps, so that a bomb is seen before it fills memory."""

import zlib

_STEP = 256 << 10
_GZIP = 16 + zlib.MAX_WBITS


class Inflater:
    """Decompresses `gzip` and `deflate`. Its methods raise ValueError for anything else, or for damaged data."""

    def __init__(self, encoding: str) -> None:
        self._encoding = encoding
        self._stream: zlib._Decompress | None = None
        self._input = b""
        #: Whether `step` has nothing more to give until it is fed.
        self.needs_input = True

    @classmethod
    def of(cls, header: str) -> "Inflater | None":
        """None if the header names no compression. Servers also put charsets and the like there."""
        encoding = header.lower()
        return cls(encoding) if encoding in ("gzip", "deflate", "br", "zstd") else None

    def feed(self, data: bytes) -> None:
        self._input = data
        self.needs_input = False

    def step(self) -> bytes:
        """The next piece, which may be empty."""
        if self._stream is None or self._stream.eof:  # several streams may follow each other
            self._stream = zlib.decompressobj(self._format())
        try:
            piece = self._stream.decompress(self._input, _STEP)
        except zlib.error as error:
            raise ValueError(error) from None
        self._input = self._stream.unused_data if self._stream.eof else self._stream.unconsumed_tail
        self.needs_input = not self._input and (self._stream.eof or len(piece) < _STEP)
        return piece

    def finish(self) -> None:
        """A gzip stream may lack its end, as it does from servers that only flush it."""
        if self._encoding == "deflate" and self._stream and not self._stream.eof:
            raise ValueError("the compressed data ends early")

    def _format(self) -> int:
        if self._encoding == "gzip":
            return _GZIP
        if self._encoding != "deflate":
            raise ValueError(f"{self._encoding} was not asked for")
        has_zlib_header = self._input[0] & 0xF == 8  # many servers leave it out
        return zlib.MAX_WBITS if has_zlib_header else -zlib.MAX_WBITS
