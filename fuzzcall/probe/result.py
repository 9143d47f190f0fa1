"""What a probe records."""

from typing import Literal

from fuzzcall.values.base import Value
from fuzzcall.values.reply import Reply

Bucket = Literal[
    "one_call",
    "two_calls",
    "no_call",
    "missing_parameter",
    "after_error",
    "after_empty",
    "after_large",
    "sample",
]
Failure = Literal["prose", "invalid_payload", "unknown_name", "type_drift", "loop"]


class Fact(Value):
    value: str | None = None
    source: Literal["server", "user", "unknown"] = "unknown"


class Stack(Value):
    """What was measured."""

    model_revision: Fact = Fact()
    engine_version: Fact = Fact()
    parser: Fact = Fact()
    template_sha256: Fact = Fact()
    sampling: Fact = Fact()
    """What the requests set."""
    sampling_defaults: Fact = Fact()
    """What the server fills in."""
    streaming: Fact = Fact()


class Condition(Value):
    temperature: float
    stream: bool

    def __str__(self) -> str:
        return f"T={self.temperature:g} {'streamed' if self.stream else 'whole'}"


class Attempt(Value):
    """One prompt under one condition. None in a judgement means that it does not apply."""

    prompt: str
    bucket: Bucket
    condition: Condition
    reply: Reply
    unjudged: str = ""
    """Why the reply says nothing about tool calling."""
    should_call: bool | None = None
    names_valid: bool | None = None
    schemas_valid: bool | None = None
    recovered: bool | None = None
    failures: tuple[Failure, ...] = ()
    faults: tuple[str, ...] = ()
    """Breaches of the protocol."""
    raw: str | None = None
    """The file that holds a raw generation which fails in the same way."""

    @property
    def called(self) -> bool:
        return self.reply.outcome == "answered" and bool(self.reply.calls)


class Rate(Value):
    value: float
    low: float
    high: float
    """With `low`, a 95% interval."""
    count: int


class Rates(Value):
    """None where no reply bears on the rate."""

    condition: Condition
    trigger_f1: Rate | None
    name_validity: Rate | None
    schema_validity: Rate | None
    error_recovery: Rate | None
    judged: Rate | None
    """The share of attempts that the four rates rest on."""


class Result(Value):
    version: Literal[1] = 1
    base_url: str
    model: str
    stack: Stack
    prompts_sha256: str
    reference_sha256: str | None = None
    """Stands for the reference run's decisions to call, if they replaced the buckets'."""
    requests: int
    stopped: str = ""
    """What ended the probe before every attempt was made."""
    rates: tuple[Rates, ...]
    attempts: tuple[Attempt, ...]
