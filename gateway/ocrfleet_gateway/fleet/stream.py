"""Turns the bytes of a streamed chat completion into a `Completion`."""

import orjson

from ocrfleet_gateway import reading

# Far above the longest answer that fits a model's context, log-probabilities included.
_MOST_BYTES = 64 * 2**20
_LONGEST_EVENT_BYTES = 16 * 2**20


class BrokenStreamError(Exception):
    """The engine sent something other than a completion. The message quotes none of it."""


class CompletionStream:
    def __init__(self) -> None:
        self.finish_reason: str | None = None
        self._unfinished_line = bytearray()
        self._received = 0
        self._pieces: list[str] = []
        self._length = 0
        self._tokens: list[reading.Token] = []
        self._output_tokens: int | None = None

    def feed(self, data: bytes) -> str:
        """Take the next bytes, and return the text that they add."""
        self._received += len(data)
        self._unfinished_line += data
        if self._received > _MOST_BYTES or len(self._unfinished_line) > _LONGEST_EVENT_BYTES:
            raise BrokenStreamError("its answer does not end")
        if b"\n" not in data:
            return ""
        *lines, self._unfinished_line = self._unfinished_line.split(b"\n")
        known = len(self._pieces)
        try:
            for line in lines:
                if line.startswith(b"data:") and line[5:].strip() != b"[DONE]":
                    self._take_event(line[5:])
            return "".join(self._pieces[known:])
        except (ValueError, LookupError, TypeError, AttributeError):
            raise BrokenStreamError("its answer is not a chat completion stream") from None

    def completion(self, finish_reason: str) -> reading.Completion:
        output_tokens = self._output_tokens if self._output_tokens is not None else len(self._pieces)
        return reading.Completion("".join(self._pieces), finish_reason, output_tokens, tuple(self._tokens))

    def _take_event(self, payload: bytearray) -> None:
        event = orjson.loads(payload)
        if "error" in event:
            raise BrokenStreamError("it reported an error part-way through the page")
        if usage := event.get("usage"):
            self._output_tokens = int(usage["completion_tokens"])
        for choice in event["choices"]:
            if text := choice.get("delta", {}).get("content"):
                self._pieces.append(text)
                self._length += len(text)
            if logprobs := choice.get("logprobs"):
                self._take_tokens(logprobs["content"] or [])
            if reason := choice.get("finish_reason"):
                self.finish_reason = str(reason)[:32]

    def _take_tokens(self, entries: list[dict[str, str]]) -> None:
        end = self._tokens[-1].end if self._tokens else 0
        for number, entry in enumerate(entries, 1):
            # A character can span tokens, so token lengths drift; the event's own text is exact.
            end = self._length if number == len(entries) else min(end + len(entry["token"]), self._length)
            self._tokens.append(reading.Token(end, float(entry["logprob"])))
