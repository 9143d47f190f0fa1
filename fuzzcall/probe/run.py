"""Sending every prompt under every condition, within the limits."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from fuzzcall.probe.classify import classify, repeats
from fuzzcall.probe.deployment import Address, Deployment, SpentError
from fuzzcall.probe.prompts import Prompt, digest
from fuzzcall.probe.rates import rates_of
from fuzzcall.probe.raw import generation
from fuzzcall.probe.result import Attempt, Condition, Fact, Result, Stack
from fuzzcall.store.files import dumps, write_text
from fuzzcall.values.base import JsonObject
from fuzzcall.values.errors import FuzzcallError

INTERRUPTED = "an interrupt"
_RAW_TRIES_PER_FAILURE = 3


@dataclass(frozen=True)
class Limits:
    requests: int
    concurrency: int
    request_seconds: float
    seconds: float
    tokens: int


class Probe:
    def __init__(
        self,
        address: Address,
        prompts: Sequence[Prompt],
        temperature: float,
        limits: Limits,
        reference: Result | None = None,
    ) -> None:
        if not 0 <= temperature <= 2:
            raise FuzzcallError(f"--temperature {temperature}: pass a number from 0 to 2.")
        self._address, self._limits = address, limits
        self._temperatures = list(dict.fromkeys((0.0, temperature)))
        self._conditions = [
            Condition(temperature=each, stream=stream)
            for each, stream in product(self._temperatures, (False, True))
        ]
        self._reference_sha256 = None
        if reference:
            decisions = _decisions(reference, prompts)
            self._reference_sha256 = digest(sorted(decisions.items()))
            prompts = [replace(prompt, should_call=decisions.get(prompt.id)) for prompt in prompts]
        self._prompts = prompts
        self.planned = len(prompts) * len(self._conditions)
        self._deployment = Deployment(address, limits.requests, limits.request_seconds)
        self._attempts: dict[tuple[Prompt, Condition], Attempt] = {}
        self._stopped = ""

    def run(self, raw_folder: Path, on_attempt: Callable[[], object] = lambda: None) -> None:
        try:
            asyncio.run(self._run(raw_folder, on_attempt))
        except KeyboardInterrupt:
            self._stopped = INTERRUPTED

    def result(self, stack: Stack) -> Result:
        """Of the attempts made so far."""
        made = filter(None, map(self._attempts.get, self._plan()))
        attempts = tuple(attempt.but(reply=self._address.recorded(attempt.reply)) for attempt in made)
        sampling = dumps({"temperature": self._temperatures, "max_tokens": self._limits.tokens}).strip()
        return Result(
            base_url=self._address.hide(self._address.base_url),
            model=self._address.model,
            stack=stack.but(
                sampling=Fact(value=sampling, source="user"),
                streaming=Fact(value="off and on", source="user"),
            ),
            prompts_sha256=digest(sorted(prompt.id for prompt in self._prompts)),
            reference_sha256=self._reference_sha256,
            requests=self._deployment.requests,
            stopped=self._stopped,
            rates=tuple(rates_of(attempts, condition) for condition in self._conditions),
            attempts=attempts,
        )

    def _plan(self) -> Iterator[tuple[Prompt, Condition]]:
        return product(self._prompts, self._conditions)

    async def _run(self, raw_folder: Path, on_attempt: Callable[[], object]) -> None:
        plan = self._plan()

        async def work(steps: Iterator[tuple[Prompt, Condition]]) -> None:
            with suppress(SpentError):
                for step in steps:
                    self._attempts[step] = await self._attempt(*step)
                    on_attempt()

        limit = "--max-requests"
        try:
            async with self._deployment.client, asyncio.timeout(self._limits.seconds):
                # The first goes alone, so that a wrong address or key costs one request.
                await work(iter([next(plan)]))
                await asyncio.gather(*(work(plan) for _ in range(self._limits.concurrency)))
                with suppress(SpentError):
                    await self._save_generations(raw_folder)
        except TimeoutError:
            limit = "--time"
        if len(self._attempts) < self.planned:
            self._stopped = limit

    def _request(self, body: JsonObject, condition: Condition) -> JsonObject:
        return {**body, **condition.model_dump(), "max_tokens": self._limits.tokens}

    async def _attempt(self, prompt: Prompt, condition: Condition) -> Attempt:
        reply, _ = await self._deployment.ask(self._request(prompt.body, condition))
        if repeats(prompt, reply):
            # One retry is reasonable. What counts is what the model does after the same result again.
            reply, _ = await self._deployment.ask(self._request(prompt.repeated(), condition))
        return classify(prompt, condition, reply, loops=repeats(prompt, reply))

    async def _save_generations(self, folder: Path) -> None:
        """Asked for apart, because logprobs may change how a server answers."""
        tries: Counter[str] = Counter()
        tried = set()
        for step in filter(self._attempts.__contains__, self._plan()):
            (prompt, condition), attempt = step, self._attempts[step]
            # No parser has a part in a loop.
            failure = next((each for each in attempt.failures if each != "loop"), None)
            if failure is None or prompt in tried or tries[failure] >= _RAW_TRIES_PER_FAILURE:
                continue
            tried.add(prompt)
            tries[failure] += 1
            request = self._request(prompt.body, condition.but(stream=False))
            reply, body = await self._deployment.ask({**request, "logprobs": True, "top_logprobs": 1})
            if failure in classify(prompt, condition, reply).failures and (text := generation(body)):
                text = self._address.hide(text)
                file = folder / f"{failure}-{digest([prompt.id, text])[:8]}.txt"
                write_text(file, text)
                tools = dumps([tool.wire() for tool in prompt.tools], indent=1)
                write_text(file.with_suffix(".tools.json"), self._address.hide(tools))
                self._attempts[step] = attempt.but(raw=str(file))


def _decisions(reference: Result, prompts: Sequence[Prompt]) -> dict[str, bool]:
    """Whether the reference called a tool for each prompt, at temperature 0 and unstreamed."""
    ours, plain = {prompt.id for prompt in prompts}, Condition(temperature=0, stream=False)
    decisions = {
        attempt.prompt: attempt.called
        for attempt in reference.attempts
        if attempt.prompt in ours and attempt.condition == plain and attempt.reply.outcome == "answered"
        if not attempt.unjudged
    }
    if not decisions:
        raise FuzzcallError("--reference judged none of these prompts: use the flags that it was run with.")
    return decisions
