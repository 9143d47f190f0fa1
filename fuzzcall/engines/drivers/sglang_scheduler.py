"""SGLang's tokenizer manager and detokenizer, around a scheduler that follows a script."""

import copy
import inspect
from collections.abc import AsyncIterator, Callable
from functools import cached_property, partial
from itertools import chain
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

from fuzzcall.engines.drivers import serving, standins
from fuzzcall.engines.drivers.worker import (
    Diverted,
    Forbidden,
    HarnessFault,
    Json,
    Script,
)

_tokenizers: dict[str, Any] = {}


def _load_once(load: Callable[..., Any], folder: str, **options: Any) -> Any:
    if folder not in _tokenizers:
        _tokenizers[folder] = load(folder, **options)
    return _tokenizers[folder]


def _tokenizer_manager(server_args: Any, model: Json) -> Any:
    from sglang.srt.configs import model_config
    from sglang.srt.managers import tokenizer_manager

    manager = object.__new__(tokenizer_manager.TokenizerManager)
    manager.init_ipc_channels = lambda ports: None
    manager.tokenizer_ipc_name = None
    stated = serving.weightless_config(model, serving.PLAIN)
    loader = "get_text_tokenizer" if hasattr(tokenizer_manager, "get_text_tokenizer") else "get_tokenizer"
    with (
        patch.object(model_config, "get_config", return_value=stated),
        patch.object(model_config, "_get_and_verify_dtype"),
        patch.object(model_config.ModelConfig, "_derive_model_shapes", create=True),
        patch.object(model_config.ModelConfig, "_verify_quantization"),
        patch.object(tokenizer_manager, "assert_published", create=True),
        patch.object(tokenizer_manager, loader, partial(_load_once, getattr(tokenizer_manager, loader))),
    ):
        manager.__init__(server_args, None)
    config = manager.model_config.hf_config  # SGLang's own copy.
    config.model_type, config.architectures = model["model_type"], [serving.architecture(model)]
    manager.max_req_len = manager.max_req_input_len = stated.max_position_embeddings
    return manager


class Scheduler:
    """Takes the place of the scheduler's process, between SGLang's tokenizer manager and detokenizer."""

    script: Script

    def __init__(self, server_args: Any, model: Json) -> None:
        from sglang.srt.disaggregation.utils import DisaggregationMode
        from sglang.srt.managers.detokenizer_manager import DetokenizerManager
        from sglang.srt.managers.scheduler_components.output_streamer import SchedulerOutputStreamer
        from sglang.srt.speculative.spec_info import SpeculativeAlgorithm

        self._server_args = server_args
        self._reasoning_parser = model["reasoning_parser"]
        self.manager = _tokenizer_manager(server_args, model)
        self.manager.generate_request = self._generate
        self.tokenizer, self.model_config = self.manager.tokenizer, self.manager.model_config
        self.model_config.vocab_size = self.model_config.token_id_vocab_size = len(self.tokenizer)
        self._detokenizer = object.__new__(DetokenizerManager)
        self._detokenizer.tokenizer, self._detokenizer.vocab_size = self.tokenizer, len(self.tokenizer)
        self._detokenizer.init_running_status(server_args)
        self._sent: list[Any] = []
        parts = {
            "send_to_detokenizer": SimpleNamespace(send_output=self._sent.append),
            "tree_cache": None,
            "ps": SimpleNamespace(dp_rank=None, attn_tp_rank=0),
            "server_args": server_args,
            "is_generation": True,
            "spec_algorithm": SpeculativeAlgorithm.NONE,
            "skip_tokenizer_init": False,
            "disaggregation_mode": DisaggregationMode.NULL,
            "enable_hicache_storage": lambda: False,
        }
        wanted = inspect.signature(SchedulerOutputStreamer).parameters
        self._streamer = SchedulerOutputStreamer(**{name: parts[name] for name in parts if name in wanted})

    async def _generate(self, asked: Any, connection: object = None) -> AsyncIterator[Any]:
        manager = self.manager
        manager.rid_to_state.clear()
        asked.normalize_batch_and_arguments()
        choices = (
            [asked] if asked.is_single else [copy.copy(asked[0]) for _ in range(asked.parallel_sample_num)]
        )
        requests, states, waiters = [], [], []
        for choice in choices:
            choice.regenerate_rid()
            manager._init_req_state(choice)
            tokenized = await manager._tokenize_one_request(choice)
            with standins.calls_forbidden(False):  # A request holds an empty tensor for its cache entries.
                requests.append(self._admit(tokenized))
            states.append(manager.rid_to_state[choice.rid])
            waiters.append(manager._wait_one_response(choice))
        if self.script.guided:
            self._check_grammar(requests[0])
        self.script.start()
        for delta in self.script.deltas:
            with serving.feeding_tokens():
                await self._step(requests, delta)
            outputs = [
                await anext(waiter) for state, waiter in zip(states, waiters, strict=True) if state.out_list
            ]
            if asked.is_single or asked.stream:
                for index, output in enumerate(outputs):
                    yield output if asked.is_single else {**output, "index": index}
            elif outputs:
                yield outputs
            if requests[0].finished():
                return
        raise HarnessFault("SGLang does not stop at the script's last token")

    async def _step(self, requests: list[Any], delta: list[int]) -> None:
        for request in requests:
            request.output_ids.extend(delta)
            request.update_finish_state(len(delta))
        self._streamer.stream_output(requests, False)
        while self._sent:
            await self.manager._handle_batch_output(
                self._detokenizer.handle_batch_token_id_out(self._sent.pop())
            )

    def _admit(self, tokenized: Any) -> Any:
        from sglang.srt.managers.scheduler_components.output_streamer import Req

        self.script.prompt = tokenized.input_ids
        params = tokenized.sampling_params
        params.max_new_tokens = sum(map(len, self.script.deltas)) + (self.script.finish == "stop")
        request = Req(
            tokenized.rid,
            tokenized.input_text,
            tokenized.input_ids,
            params,
            stream=tokenized.stream,
            require_reasoning=tokenized.require_reasoning,
            eos_token_ids=self.model_config.hf_eos_token_id,
            vocab_size=self.model_config.vocab_size,
        )
        request.tokenizer = self.tokenizer
        return request

    def _check_grammar(self, request: Any) -> None:
        params = request.sampling_params
        if not (params.json_schema or params.regex or params.ebnf or params.structural_tag):
            return
        self._grammars.process_req_with_grammar(request)
        if request.to_finish is not None:
            raise Diverted(f"the request's grammar cannot be checked: {request.to_finish.message}")
        grammar, request.grammar = request.grammar, None
        for position, token in enumerate(chain.from_iterable(self.script.deltas)):
            if grammar.is_terminated():
                raise Forbidden(position)
            try:
                grammar.accept_token(token)
            except ValueError:
                raise Forbidden(position) from None

    @cached_property
    def _grammars(self) -> Any:
        from sglang.srt.constrained.base_grammar_backend import create_grammar_backend
        from sglang.srt.constrained.grammar_manager import GrammarManager

        config = self.model_config
        backend = create_grammar_backend(
            self._server_args,
            self.tokenizer,
            config.vocab_size,
            config.hf_eos_token_id,
            self._think_end_ids(),
        )
        if backend is None:
            raise Diverted("SGLang has no grammar backend for this tokenizer")
        # Compiled at once and reported as cached, a grammar skips the scheduler's queue.
        backend.get_cached_or_future_value = lambda *key: (backend._init_value_dispatch(*key), True)
        grammars = object.__new__(GrammarManager)
        grammars.scheduler, grammars.grammar_backend = self, backend
        return grammars

    def _think_end_ids(self) -> Any:
        from sglang.srt.parser.reasoning_parser import ReasoningParser

        if not self._reasoning_parser:
            return None
        detector = ReasoningParser(self._reasoning_parser, False, tokenizer=self.tokenizer).detector
        if hasattr(detector, "get_think_end_token_ids"):
            return detector.get_think_end_token_ids(self.tokenizer)
        return self.tokenizer.encode(detector.think_end_token, add_special_tokens=False)
