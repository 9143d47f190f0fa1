"""What vLLM and SGLang need in common to serve a request with no web server around their handlers."""

import json
import logging
import sys
from collections.abc import AsyncIterator, Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import aclosing, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

from fuzzcall.engines.drivers import standins
from fuzzcall.engines.drivers.worker import (
    Diverted,
    ErrorReply,
    HarnessFault,
    Json,
    Unsupported,
    error_in,
    sse_chunks,
)

PLAIN = "LlamaForCausalLM"
# Engines choose some encoders and grammars by architecture, which a folder without weights does not state.
_ARCHITECTURES = {
    "cohere2": "Cohere2ForCausalLM",
    "cohere2_moe": "Cohere2MoeForCausalLM",
    "deepseek_v32": "DeepseekV32ForCausalLM",
    "deepseek_v4": "DeepseekV4ForCausalLM",
    "deepseek_v41": "DeepseekV41ForCausalLM",
    "inkling": "InklingForConditionalGeneration",
    "inkling2": "Inkling2ForConditionalGeneration",
}

_COMPILER_LIMITS = {"max_threads": 1, "cache_limit_bytes": 8 << 20}

_caught: list[BaseException] = []


def economise() -> None:
    """Write no logs and start no threads: both cost CPU, and threads do not survive a fork."""
    from regex import _main as regex
    from xgrammar import GrammarCompiler

    regex._MAXCACHE = 10_000  # vLLM compiles a pattern for each special token, on every request.
    logging.disable(logging.WARNING)  # The worker still learns of the exceptions that an engine logs.
    logging.Logger.callHandlers = lambda self, record: None  # type: ignore[method-assign]
    ThreadPoolExecutor.submit = _run_at_once  # type: ignore[method-assign]
    build = GrammarCompiler.__init__
    GrammarCompiler.__init__ = lambda *args, **kwargs: build(*args, **{**kwargs, **_COMPILER_LIMITS})


def _run_at_once(pool: object, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
    future: Future[Any] = Future()
    try:
        future.set_result(function(*args, **kwargs))
    except Exception as error:
        future.set_exception(error)
    return future


def architecture(model: Json) -> str:
    stated = json.loads(Path(model["folder"], "config.json").read_text(encoding="utf-8-sig"))
    return str((stated.get("architectures") or [_ARCHITECTURES.get(model["model_type"], PLAIN)])[0])


def weightless_config(model: Json, architecture: str) -> Any:
    """A plain network's shape, so no model code is needed. Give it the model's type once it is checked."""
    from transformers import LlamaConfig

    return LlamaConfig(
        architectures=[architecture],
        max_position_embeddings=2**20,
        eos_token_id=list(model["stop_ids"]),
        bos_token_id=None,
    )


@contextmanager
def opening() -> Iterator[None]:
    """Surrounds the set-up of a format."""
    from tokenizers import Tokenizer
    from transformers import PreTrainedTokenizerBase

    # Copies of a tokenizer are slow to make, and serve to keep threads apart.
    uncopied: Json = {"__deepcopy__": lambda same, memo: same, "create": True}
    try:
        with patch.multiple(Tokenizer, **uncopied), patch.multiple(PreTrainedTokenizerBase, **uncopied):
            yield
    except ImportError as error:  # Some parsers and encoders need a package of their own.
        raise Unsupported(str(error)) from error


@contextmanager
def feeding_tokens() -> Iterator[None]:
    """No parser runs between the script and the handler, so a failure there must not pass for a finding."""
    try:
        yield
    except Exception as error:
        raise HarnessFault(f"cannot hand over the script: {type(error).__name__}: {error}") from error


def keep_causes(handler: Any) -> None:
    """Handlers turn an exception into an error reply. Keep the exception: its site tells findings apart."""

    def keeping(method: Callable[..., Any]) -> Callable[..., Any]:
        def kept(*args: Any, **kwargs: Any) -> Any:
            _caught[:] = filter(None, [sys.exception()])
            return method(*args, **kwargs)

        return kept

    for name in ("create_error_response", "create_streaming_error_response"):
        setattr(handler, name, keeping(getattr(handler, name)))


async def read(answering: Any) -> Json | AsyncIterator[Json]:
    """Await a route's HTTP response, and decode it as a client would."""
    _caught.clear()
    with standins.calls_forbidden():
        response = await answering
    if isinstance(stream := getattr(response, "body_iterator", response), AsyncIterator):
        return _events(stream)
    # FastAPI serialises a route's pydantic model itself.
    sent = response.body if hasattr(response, "body") else response.model_dump_json(by_alias=True)
    return _checked(json.loads(sent), getattr(response, "status_code", 200))


async def _events(stream: Any) -> AsyncIterator[Json]:
    with standins.calls_forbidden():
        async with aclosing(stream):
            async for chunk in sse_chunks(stream):
                yield _checked(chunk)


def _checked(reply: Json, status: int = 200) -> Json:
    if (error := error_in(reply)) is None:
        return reply
    if type(error.get("code")) is not int:
        error = {**error, "code": status if status >= 400 else 500}
    raise error_reply(error, _caught.pop() if _caught else None)


def error_reply(error: Json, cause: BaseException | None) -> Exception:
    """`error` is the object that the engine sends for it."""
    if isinstance(cause, Diverted | ErrorReply):
        return cause  # It is the driver's own, which the engine only caught.
    message = f"{type(cause).__name__}: {cause}" if cause else error["message"]
    reply = ErrorReply(message, error.get("code") or 500)
    reply.__cause__ = cause
    return reply
