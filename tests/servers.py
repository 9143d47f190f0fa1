"""Real servers that a test starts itself, as a user would, to reach them by URL."""

from contextlib import contextmanager

from fuzzcall.engines.servers import llama_server, transformers_serve
from fuzzcall.engines.servers.launch import find
from fuzzcall.engines.servers.process import Process
from fuzzcall.values.errors import FuzzcallError

_LAUNCHES = {"llama-server": llama_server.launch, "transformers-serve": transformers_serve.launch}


def installed(name):
    try:
        return bool(find(name))
    except FuzzcallError:
        return False


@contextmanager
def serve(name, model):
    """Yields the URL with `/v1`. The model, a GGUF file or a folder, is named by its absolute path."""
    process = Process(_LAUNCHES[name](model.absolute(), find(name)[1]))
    try:
        yield f"{process.client.root}/v1"
    finally:
        process.stop()
