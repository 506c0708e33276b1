"""One HTTP response, parsed by llhttp as its bytes arrive."""

from httptools import HttpParserError, HttpParserUpgrade, HttpResponseParser
from multidict import CIMultiDict

from agent_reach.core.reply import MAX_REPLY
from agent_reach.web.headers import MAX_HEADER, MAX_HEADERS


class IncomingResponse:
    """A response's status, headers and the pieces of its body. The `on_` methods are the parser's callbacks."""

    __slots__ = (
        "_has_no_body",
        "_head_size",
        "_header_count",
        "_parser",
        "_unparsed",
        "buffered",
        "headers",
        "is_broken",
        "is_complete",
        "keeps_alive",
        "pieces",
        "status",
    )

    def __init__(self, method: str) -> None:
        #: Zero until the headers of the final response are whole.
        self.status = 0
        self.headers = CIMultiDict[str]()
        #: The pieces of the body that nobody has taken yet, and their size.
        self.pieces: list[bytes] = []
        self.buffered = 0
        self.is_complete = False
        self.is_broken = False
        #: It is complete, nothing has followed it, and the server will take another request.
        self.keeps_alive = False
        self._has_no_body = method == "HEAD"
        self._header_count = 0
        self._head_size = 0
        #: The bytes since the last whole header or piece of the body, which the parser may be holding.
        self._unparsed = 0
        self._parser: HttpResponseParser | None = HttpResponseParser(self)
        # Real servers send control characters in values, bare line feeds, and spaces after a chunk's size.
        self._parser.set_dangerous_leniencies(
            lenient_headers=True, lenient_optional_cr_before_lf=True, lenient_spaces_after_chunk_size=True
        )

    def feed(self, data: bytes) -> None:
        if self._parser is None:
            self.give_up()
            return
        self._unparsed += len(data)
        try:
            self._parser.feed_data(data)
        except (HttpParserError, HttpParserUpgrade):
            self.give_up()
        if not self.status:
            self._head_size += len(data)
        if self._unparsed > 2 * MAX_HEADER or self._head_size > MAX_REPLY:
            self.give_up()
        if self.is_complete:
            self._parser = None  # each refers to the other

    def feed_eof(self) -> None:
        """The connection has ended, which completes a body that has neither a length nor chunks."""
        if self.status and self._parser:
            codings = ",".join(self.headers.getall("Transfer-Encoding", ()))
            is_chunked = codings.rpartition(",")[2].strip().lower() == "chunked"
            self.is_complete = not is_chunked and "Content-Length" not in self.headers
        self.give_up()

    def give_up(self) -> None:
        """Takes no more bytes. A response that is complete stays so."""
        self.is_broken = not self.is_complete
        self.keeps_alive = False
        self._parser = None

    def on_message_begin(self) -> None:
        if self.is_complete:
            raise ValueError("a second response to one request")

    def on_header(self, name: bytes, value: bytes) -> None:
        self._unparsed = 0
        self._header_count += 1
        if self._header_count > MAX_HEADERS or len(name) + len(value) > MAX_HEADER or 0 in value:
            raise ValueError("a header that cannot be kept")
        if not self.status:  # otherwise it is a trailer
            self.headers.add(name.decode("latin-1"), value.rstrip(b" \t").decode("utf-8", "surrogateescape"))

    def on_headers_complete(self) -> None:
        assert self._parser
        status = self._parser.get_status_code()
        if status < 200 and status != 101:
            self.headers.clear()
            return
        self.status = status
        promises_body = self.headers.get("Content-Length", "0") != "0" or "Transfer-Encoding" in self.headers
        if self._has_no_body or status == 101 or (status in (204, 304) and promises_body):
            # Some servers send the body all the same, and it must not be taken for the next response.
            self.is_complete = True
            raise ValueError("nothing more is read from this connection")

    def on_body(self, piece: bytes) -> None:
        if piece and self.status:
            self._unparsed = 0
            self.pieces.append(piece)
            self.buffered += len(piece)

    def on_message_complete(self) -> None:
        if self.status and self._parser:
            self.is_complete = True
            self.keeps_alive = self._parser.should_keep_alive()
