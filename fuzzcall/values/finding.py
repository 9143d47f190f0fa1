"""A finding: one cause of failure, with the evidence for it."""

import hashlib
from collections.abc import Container
from typing import Literal

from pydantic import Field

from fuzzcall.values.base import Value
from fuzzcall.values.case import Case, Message
from fuzzcall.values.exchange import Api
from fuzzcall.values.reply import Reply
from fuzzcall.values.verdict import Mode, Verdict

PRIVATE_TITLE = "a private finding"
OPAQUE = "private-"


def opaque(id: str) -> str:
    """An id names its trigger. This one does not, and is the same on every machine."""
    return OPAQUE + hashlib.sha256(id.encode(errors="backslashreplace")).hexdigest()[:12]


def family_of(format: str) -> str:
    return format.partition("/")[0]


class Aim(Value):
    """What the user's flags say about one target. It is enough to open that target again, anywhere."""

    engine: str
    """An `--engine` spec."""
    format: str
    model: str | None = None
    """What `--model` resolved to, for a format that has no profile."""
    tool_parser: str | None = None
    reasoning_parser: str | None = None
    plugin: str | None = None


class Setup(Value):
    """What a result was really obtained with."""

    aim: Aim
    engine: str
    version: str
    tool_parser: str | None = None
    reasoning_parser: str | None = None
    template_sha256: str
    template_source: str = ""
    official_template: bool = True
    tokenizer: str

    @property
    def format(self) -> str:
        return self.aim.format

    @property
    def family(self) -> str:
        return family_of(self.format)


class Sample(Value):
    """One failing case, and what the engine made of it."""

    setup: Setup
    case: Case
    verdict: Verdict
    deltas: tuple[tuple[str, ...], ...]
    """The text of each token that arrived, grouped by delta, without the stop token."""
    expected: Message | None
    replies: dict[Mode, Reply]
    after: tuple[Case, ...] = ()
    """Requests that must come first, when the case passes in a fresh worker."""
    own_tools: bool = False
    """Whether it holds text from the user's `--tools`."""

    @property
    def private(self) -> bool:
        return self.own_tools or self.verdict.area == "time"

    @property
    def output(self) -> str:
        return "".join(token for delta in self.deltas for token in delta)

    @property
    def observed(self) -> Reply:
        return self.replies[self.verdict.mode]


class SourceLine(Value):
    file: str
    line: int
    text: str


class Explanation(Value):
    passing_output: str | None = None
    """The output of the nearest case that passes."""
    passing_change: str = ""
    """What was taken away to get that case."""
    lines: tuple[SourceLine, ...] = ()
    """Lines of the engine that only the failing case runs."""
    fails_with_marker_as_text: bool | None = None
    """For a quoted marker: whether the case also fails with it spelt in ordinary tokens."""
    parser_only: bool = False
    """The grammar that the engine sets by default would keep a model from writing this output."""


class Confirmation(Value):
    server: str
    status: Literal["confirmed", "parser-only", "not reproduced"]
    serve_command: str = ""
    curl: str = ""


class Fix(Value):
    """What became of a finding on an engine where its own case passes."""

    on: str
    """That engine and its version."""
    remains: Sample | None = None
    """A case with the same trigger that still fails."""

    @property
    def word(self) -> str:
        return "partly fixed" if self.remains else "fixed"


class Finding(Value):
    version: Literal[1] = 1
    id: str = Field(pattern=r"^[a-z0-9][a-z0-9._-]*$")
    title: str
    parser: str
    trigger: tuple[str, ...]
    """The features without which the case stops failing."""
    samples: tuple[Sample, ...] = Field(min_length=1)
    """The first is the one that the title and the explanation are about."""
    formats: tuple[str, ...]
    modes: tuple[Mode, ...]
    apis: tuple[Api, ...] = ("chat",)
    explanation: Explanation = Explanation()
    found_at: float = 0.0
    """Unix time of the first hit."""
    fails_on: tuple[str, ...] = ()
    passes_on: tuple[str, ...] = ()
    """Other versions of the engine on which the first sample passes."""
    confirmation: Confirmation | None = None
    fix: Fix | None = None

    @property
    def sample(self) -> Sample:
        return self.samples[0]

    @property
    def verdict(self) -> Verdict:
        return self.sample.verdict

    @property
    def other_harms(self) -> list[Sample]:
        """One sample for each symptom that the first does not show, most harmful first."""
        samples = {sample.verdict.symptom: sample for sample in reversed(self.samples)}
        del samples[self.verdict.symptom]
        return sorted(samples.values(), key=lambda sample: sample.verdict.rank)

    @property
    def engine(self) -> str:
        return self.sample.setup.engine

    @property
    def denies_service(self) -> bool:
        """Whether anyone who can prompt the model could stall a server with it."""
        return self.verdict.area == "time"

    @property
    def private(self) -> bool:
        """Whether shared outputs may say only that it exists."""
        return self.sample.private

    @property
    def shared_id(self) -> str:
        return opaque(self.id) if self.private else self.id

    @property
    def shared(self) -> "Finding":
        """A finding that is not private, without any private sample that it gained later."""
        return self.but(samples=tuple(sample for sample in self.samples if not sample.private))

    def is_in(self, baseline: Container[str]) -> bool:
        """With `--tools`, a finding can be private in one run and not in the next."""
        return self.id in baseline or opaque(self.id) in baseline

    @property
    def order(self) -> tuple[bool, bool, int, str]:
        """Sorts the most harmful first, and misread well-formed output before deviations."""
        harm = min(sample.verdict.rank for sample in self.samples)
        return (self.verdict.class_ != "bug", self.explanation.parser_only, harm, self.id)
