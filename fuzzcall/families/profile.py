"""A profile: the facts about one format, as its TOML file states them."""

from typing import Literal

from fuzzcall.values.base import JsonObject, Value


class ParserChoice(Value):
    """Parser names. Releases rename parsers, so the first name that the engine registers is used."""

    tool: tuple[str, ...] = ()
    reasoning: tuple[str, ...] = ()


class Source(Value):
    """A file inside a pinned archive."""

    archive: str
    path: str

    def __str__(self) -> str:
        return f"{self.archive}, {self.path}"


class Dialect(Value):
    """How a template wants to be handed a conversation."""

    arguments: Literal["object", "text"] = "object"
    reasons: Literal["never", "sometimes", "always"] = "sometimes"
    """For a model that is stricter about reasoning than its template."""
    reasoning_field: str = "reasoning_content"
    call_id: str = "call{index:05}"
    """Nine letters and digits by default, which is all that the strictest format accepts."""
    thinking_on: JsonObject = {}
    thinking_off: JsonObject = {}
    default_thinking: bool | None = None
    """The mode to ask for when a request names none, where engines differ on the default."""
    tool_name: str | None = None
    """A pattern for the only tool names that the format accepts."""
    prompt_only: str = ""
    """An empty thought that ends the prompt, but that the template leaves out of a finished turn."""


class Tokens(Value):
    """The format's added tokens. Stop tokens and `bos` are special unless `ordinary` lists them."""

    stop: tuple[str, ...]
    """The first is the tokenizer's `eos_token`."""
    after_text: str | None = None
    after_calls: str | None = None
    """The stop tokens of a template that writes none, because the next turn's opener serves as one."""
    bos: str | None = None
    special: tuple[str, ...] = ()
    ordinary: tuple[str, ...] = ()
    ids: dict[str, int] = {}
    """Special tokens at their real ids, for a format whose ids an engine has built in."""

    def flags(self) -> dict[str, bool]:
        """Whether each added token is special."""
        every = (*filter(None, [self.bos]), *self.stop, *self.special, *self.ids, *self.ordinary)
        return {token: token not in self.ordinary for token in every}


class Encoder(Value):
    """Code that renders a format in place of a template."""

    name: Literal["harmony", "harmony-recipient-first", "mistral", "deepseek", "kimi"]
    package: str | None = None
    """The dependency that holds it."""
    files: tuple[Source, ...] = ()
    """Or the file that does, then the packages that this file imports."""


class Profile(Value):
    family: str
    name: str
    model: str | None = None
    revision: str | None = None
    other_models: tuple[str, ...] = ()
    """More repos whose models write this format."""
    license: str = "NOASSERTION"
    official: bool = False
    """Whether it renders with the vendor's own template or encoder."""
    model_type: str = "llama"
    vocabulary: Literal[
        "stand-in", "harmony", "mistral-v3", "tekken-v3", "tekken-v11", "tekken-v13", "own"
    ] = "stand-in"
    tokenizer_settings: JsonObject = {}
    """More keys for `tokenizer_config.json`."""
    template: Source | None = None
    """What engines are given. It also renders, unless there is an encoder."""
    template_suffix: str = ""
    """Jinja of our own that completes the prompt, where the model's template cannot be had."""
    encoder: Encoder | None = None
    renders: bool = True
    """False for a format that only replays stored output."""
    origin: str | None = None
    """For a profile learnt from a model, what `load_model` takes to learn it again."""
    dialect: Dialect = Dialect()
    tokens: Tokens
    parsers: dict[str, ParserChoice] = {}

    @property
    def slug(self) -> str:
        return f"{self.family}/{self.name}"

    @property
    def source(self) -> str:
        """What renders it, in one line."""
        if not self.renders:
            return "no renderer"
        if self.encoder:
            return self.encoder.package or str(self.encoder.files[0])
        return str(self.template or self.origin)

    @property
    def source_url(self) -> str | None:
        if self.model is None:
            return None
        return f"https://huggingface.co/{self.model}" + (f"/tree/{self.revision}" if self.revision else "")
