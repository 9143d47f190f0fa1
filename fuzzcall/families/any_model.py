"""Learn a profile by rendering a model's template with sentinels."""

import hashlib
import os
import re
from pathlib import Path

from jinja2 import TemplateSyntaxError

from fuzzcall.families import conversation, named_models
from fuzzcall.families.folder import TokenizerFile, model_folder
from fuzzcall.families.format import Format
from fuzzcall.families.model_files import ModelFiles, read_model
from fuzzcall.families.probes import PROBE, PROBE_TOOL, SENTINEL, probe_with
from fuzzcall.families.profile import Dialect, Profile, Tokens
from fuzzcall.families.time_limit import SlowTemplateError, limited_renderer
from fuzzcall.values.base import JsonObject
from fuzzcall.values.case import Message, Request
from fuzzcall.values.errors import DiscardError, FuzzcallError

_REASONING_FIELDS = ("reasoning_content", "reasoning", "thinking", "tool_plan")
_THINKING_SWITCHES: tuple[tuple[JsonObject, JsonObject], ...] = (
    ({"enable_thinking": True}, {"enable_thinking": False}),
    ({"thinking": True}, {"thinking": False}),
    ({"thinking_mode": "thinking"}, {"thinking_mode": "chat"}),
    ({"thinking_mode": "enabled"}, {"thinking_mode": "disabled"}),
    ({"reasoning_effort": "high"}, {"reasoning_effort": "no_think"}),
)
_CALL = probe_with(reasoning=False, content=False, calls=True)
_TEXT = probe_with(reasoning=False, content=True, calls=False)
_REASONED_CALL = probe_with(reasoning=True, content=False, calls=True)
_USER: JsonObject = {"role": "user", "content": "Go on."}


def learn_format(name: str) -> Format:
    model = read_model(name)
    named_models.remember(model.origin)
    dialect = _learn_calls(name, model)
    dialect = _learn_thinking(model, dialect)
    profile = Profile(
        family="custom",
        name=re.sub(r"[^a-z0-9.]+", "-", Path(model.repo or model.origin).name.lower()).strip("-.")
        or "model",
        model=model.repo,
        revision=model.revision,
        origin=model.origin,
        official=True,
        model_type=model.model_type,
        vocabulary="own",
        tokenizer_settings=model.named_tokens | model.response_settings,
        dialect=dialect,
        tokens=_learn_tokens(name, model, dialect),
    )
    definition = model.tokenizer.to_str().encode()
    tokenizer = TokenizerFile(
        name=model.origin,
        identity=hashlib.sha256(definition).hexdigest(),
        content=lambda: definition,
    )
    folder = model_folder(profile, model.template, tokenizer)
    renderer = limited_renderer(model, dialect)
    format = Format(
        profile, renderer, tokenizer.load(folder / tokenizer.file), folder, model.template, model.origin
    )
    _require_a_call(name, format)
    return format


class _Trial:
    """Renders with a guess at the dialect. A template that raises renders nothing."""

    def __init__(self, model: ModelFiles, dialect: Dialect) -> None:
        self._render = limited_renderer(model, dialect)
        self._dialect = dialect
        self.error: Exception | None = None

    def text(self, kwargs: JsonObject, message: Message | None = None, reply: bool = False) -> str:
        """The prompt; with a message, the finished turn; with `reply`, also what answers that turn."""
        turns = conversation.wire_turn(message, self._dialect) if message else []
        turns = (turns if len(turns) > 1 else [*turns, _USER]) if reply else turns[:1]
        try:
            return self._render([_USER, *turns], [PROBE_TOOL.wire()], kwargs)
        except SlowTemplateError:
            raise
        except Exception as error:
            self.error = error
            return ""

    def turn(self, kwargs: JsonObject, message: Message) -> str:
        """What the finished turn holds beyond the part that it shares with the prompt."""
        return _beyond(self.text(kwargs, message), self.text(kwargs))


def _beyond(text: str, other: str) -> str:
    """`text` without the start that it shares with `other`."""
    return text[len(os.path.commonprefix([text, other])) :]


def _learn_calls(name: str, model: ModelFiles) -> Dialect:
    (call,) = PROBE.calls
    key = next(iter(call.arguments))
    guesses = [
        Dialect(arguments=arguments, call_id=call_id)
        # One kind of template writes no name but the one inside the call's id.
        for call_id in (Dialect().call_id, "functions.{name}:{index}")
        for arguments in ("object", "text")
    ]
    trials = [_Trial(model, guess) for guess in guesses]
    turns = [trial.turn({}, _CALL) or trial.turn({}, _REASONED_CALL) for trial in trials]
    working = [
        (guess, turn) for guess, turn in zip(guesses, turns, strict=True) if call.name in turn and key in turn
    ]
    if working:
        # Arguments of the wrong kind come out as Python's repr, or quoted twice.
        return min(working, key=lambda each: f"{{'{key}': " in each[1] or f'\\"{key}\\"' in each[1])[0]
    error = None if any(turns) else trials[0].error
    if isinstance(error, TemplateSyntaxError):
        raise FuzzcallError(
            f"{name}: line {error.lineno} of the chat template is not valid Jinja: {error.message}"
        )
    reason = (
        f"it raises {type(error).__name__}: {' '.join(str(error).split())}"
        if error
        else "it ignores `tool_calls`"
    )
    raise FuzzcallError(
        f"{name}: the chat template renders no calls ({reason}). Name a model that calls tools."
    )


def _learn_thinking(model: ModelFiles, dialect: Dialect) -> Dialect:
    trial = _Trial(model, dialect)
    for on, off in _THINKING_SWITCHES:
        if "" != trial.text(on) != trial.text(off) != "":
            dialect = dialect.but(thinking_on=on, thinking_off=off)
            break
    for field in _REASONING_FIELDS:
        guess = dialect.but(reasoning_field=field)
        trial = _Trial(model, guess)
        if PROBE.reasoning in (thought := trial.turn(guess.thinking_on, _REASONED_CALL)):
            return guess.but(prompt_only=_empty_thought(trial, guess, thought))
    return dialect


def _empty_thought(trial: _Trial, dialect: Dialect, thought: str) -> str:
    """The end of the prompt that a finished turn lacks, if it is a thought opened and closed at once."""
    extra = _beyond(trial.text(dialect.thinking_off), trial.text(dialect.thinking_off, _TEXT))
    opener, _, rest = "".join(thought.split()).partition(PROBE.reasoning)
    markup = "".join(extra.split())
    return extra if opener and len(markup) > len(opener) and (opener + rest).startswith(markup) else ""


def _learn_tokens(name: str, model: ModelFiles, dialect: Dialect) -> Tokens:
    added = [token.content for token in model.tokenizer.get_added_tokens_decoder().values()]
    trial = _Trial(model, dialect)
    stops = list(model.stop_tokens)
    implied: list[str | None] = []
    for message in (_TEXT, _CALL):
        whole = trial.text({}, message)
        ending = whole.rpartition(SENTINEL)[2]
        if any(stop in ending for stop in stops):
            implied.append(None)
            continue
        # The configuration may omit the token that closes a turn; or the next turn's opener ends this one.
        closers = [token for token in added if message is _TEXT and ending.rstrip().endswith(token)]
        following = trial.text({}, message, reply=True).removeprefix(whole).lstrip()
        openers = [stop for stop in stops if following.startswith(stop)]
        stops += [max(closers, key=len)] if closers else []
        implied.append(None if closers else next(iter(openers + stops), None))
    if not stops:
        raise FuzzcallError(
            f"{name} names no stop token: set `eos_token` in tokenizer_config.json to an added token."
        )
    return Tokens(
        stop=tuple(stops),
        after_text=implied[0],
        after_calls=implied[1],
        bos=model.named_tokens.get("bos_token"),
    )


def _require_a_call(name: str, format: Format) -> None:
    reasons = []
    for thinking in (None, True, False):
        for message in (_CALL, _REASONED_CALL):
            try:
                format.encode(format.render(Request(tools=(PROBE_TOOL,), thinking=thinking), message)[0])
            except DiscardError as discard:
                reasons.append(str(discard))
            else:
                return
    raise FuzzcallError(
        f"{name}: the chat template renders no call that the model could generate ({reasons[0]}). "
        "A finished turn must be the prompt plus the output."
    )
