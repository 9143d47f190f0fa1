"""What every server engine shares: where it runs, and its life cycle."""

from abc import ABC, abstractmethod
from pathlib import Path

from fuzzcall.engines.interface import Parsers, Registry
from fuzzcall.engines.servers.endpoint import ServerEndpoint
from fuzzcall.engines.servers.process import Site
from fuzzcall.engines.servers.wire import Client, SilenceError
from fuzzcall.families.format import Format
from fuzzcall.values.exchange import APIS


class Server(ABC):
    name: str
    groups_tokens = False
    traces = False

    def __init__(self, place: Path | Client) -> None:
        self.site = Site(place)

    @property
    @abstractmethod
    def version(self) -> str: ...

    @abstractmethod
    def _endpoint(self, format: Format, parsers: Parsers) -> ServerEndpoint: ...

    def open(self, format: Format, parsers: Parsers) -> ServerEndpoint:
        try:
            endpoint = self._endpoint(format, parsers)
            endpoint.check()
        except SilenceError as error:
            raise self.site.lost(error) from error
        return endpoint

    def registry(self) -> Registry:
        """It names no parsers for a server that picks its own."""
        return Registry(apis=APIS)

    def source_line(self, file: str, line: int) -> str:
        return ""

    def reset(self) -> None:  # noqa: B027 - a server keeps nothing of a request but its prompt cache
        pass

    def close(self) -> None:
        self.site.stop()
