"""What Ollama needs beside the weights: a parser's name, and a Go template learnt from the format."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from fuzzcall.families.format import Format
from fuzzcall.families.probes import PROBE, PROBE_TOOL
from fuzzcall.values.base import JsonObject
from fuzzcall.values.case import Message, Request, Turn
from fuzzcall.values.errors import DiscardError

LEGACY = "template"
"""fuzzcall's name for the parser that Ollama infers from a Go template when a model names none."""

_REQUEST = Request(tools=(PROBE_TOOL,))


@dataclass(frozen=True)
class Modelfile:
    parser: str
    # A built-in parser never sees the prompt, so its template only has to carry the script.
    template: str = "{{ range .Messages }}{{ .Content }}{{ end }}"

    def fields(self) -> JsonObject:
        """Its part of a request to /api/create."""
        return {"template": self.template, **({} if self.parser == LEGACY else {"parser": self.parser})}

    def text(self, weights: str) -> str:
        parser = "" if self.parser == LEGACY else f"PARSER {self.parser}\n"
        return f'FROM ./{weights}\n{parser}TEMPLATE """{self.template}"""\n'


def modelfiles(format: Format, override: str | None) -> list[Modelfile]:
    """The ways to load a format, best first. One that names no parser gets the legacy one if it fits."""
    choice = format.profile.parsers.get("ollama")
    names = (override,) if override else choice.tool if choice else (LEGACY,)
    found = (_legacy(format) if name == LEGACY else Modelfile(name) for name in names)
    return list(filter(None, found))


def thinks(format: Format, template_kwargs: JsonObject) -> bool:
    """Whether a request lets the model reason. Ollama's default is yes, whatever the template's is."""
    with suppress(DiscardError):
        default, on, off = (format.prompt(_REQUEST.but(thinking=mode)) for mode in (None, True, False))
        if on != off:
            return template_kwargs == format.template_kwargs(True) or (not template_kwargs and default != off)
    return any(PROBE.reasoning in _output(format, message) for message in (PROBE, PROBE.but(calls=())))


@cache
def opens_thought_after_results(format: Format) -> bool:
    """Whether the vendor's prompt does so only then. Ollama's parser cannot be told of that."""
    turns = (
        Turn(role="user", content="x"),
        Turn(role="assistant", calls=PROBE.calls),
        Turn(role="tool", content="x"),
    )
    with suppress(DiscardError):
        asked = _REQUEST.but(thinking=True)
        plain, later = (format.render(each, PROBE)[0] for each in (asked, asked.but(messages=turns)))
        return plain.partition(PROBE.reasoning)[0].strip() != later.partition(PROBE.reasoning)[0].strip()
    return False


def _legacy(format: Format) -> Modelfile | None:
    call = _call(format)
    if call is None:
        return None
    opener, closer = _thinking_tags(format)
    prose = _output(format, Message(content=PROBE.content)).replace(opener, "").replace(closer, "")
    # This parser knows of no markup around prose, and would leak it through no fault of its own.
    if prose.strip() != PROBE.content or "{{" in opener + closer:
        return None
    thought = f"{{{{ if .Thinking }}}}{opener}{{{{ .Thinking }}}}{closer}{{{{ end }}}}" if opener else ""
    prefilled = opener and format.prompt(_REQUEST.but(thinking=True)).rstrip().endswith(opener)
    return Modelfile(
        LEGACY,
        "{{ if .Tools }}{{ end }}{{ range .Messages }}"
        + thought
        + "{{ .Content }}{{ if .ToolCalls }}{{ range .ToolCalls }}"
        + call
        + "{{ end }}{{ end }}{{ end }}"
        + (f"{{{{ if .Think }}}}{opener}{{{{ end }}}}" if prefilled else ""),
    )


def _call(format: Format) -> str | None:
    """A call as Go would render it, if it is one JSON object with the name, as the legacy parser requires."""
    [probe] = PROBE.calls
    lead = _output(format, Message(content=PROBE.content)).partition(PROBE.content)[0]
    output = _output(format, Message(calls=PROBE.calls)).removeprefix(lead)
    keys = rf'"name":\s*"{probe.name}",\s*"(?:arguments|parameters)":\s*'
    head = re.fullmatch(rf"([^{{]*\{{\s*{keys})(.*)", output, re.DOTALL)
    if head is None:
        return None
    try:
        _, end = json.JSONDecoder().raw_decode(head[2])
    except ValueError:
        return None
    start = head[1].replace(probe.name, "{{ .Function.Name }}")
    return f"{start}{{{{ .Function.Arguments }}}}{head[2][end:]}"


def _thinking_tags(format: Format) -> tuple[str, str]:
    before, found, after = _output(format, PROBE.but(calls=())).partition(PROBE.reasoning)
    if not found:
        return "", ""
    prompt = format.prompt(_REQUEST.but(thinking=True)).rstrip()
    opener = before.strip() or max(filter(prompt.endswith, format.added_tokens), key=len, default="")
    closer = after.partition(PROBE.content)[0].strip()
    return (opener, closer) if opener and closer else ("", "")


def _output(format: Format, message: Message) -> str:
    try:
        return format.render(_REQUEST.but(thinking=True if message.reasoning else None), message)[0]
    except DiscardError:
        return ""
