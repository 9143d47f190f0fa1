"""Whether a model could have written an output, given the prompt that another API builds."""

from fuzzcall.families.conversation import QUESTION
from fuzzcall.families.probes import PROBE_TOOL
from fuzzcall.trials.target import Target
from fuzzcall.values.case import CUSTOM_INPUT, Request
from fuzzcall.values.errors import DiscardError


def _ending(target: Target, request: Request) -> str | None:
    """The prompt from the first added token after the question."""
    if (prompt := target.prompt(request)) is None:
        return None
    tail = prompt.rpartition(QUESTION)[2]
    return tail[
        min((tail.index(token) for token in target.format.added_tokens if token in tail), default=0) :
    ]


def require_same_thinking(target: Target, request: Request) -> None:
    """Where an API sets another thinking mode than chat does, a model would not write chat's output."""
    if (key := (request.api, request.thinking)) not in target.thinks_alike:
        plain = Request(tools=(PROBE_TOOL,), thinking=request.thinking)
        endings = {_ending(target, each) for each in (plain, plain.but(api=request.api))}
        target.thinks_alike[key] = len(endings - {None}) < 2
    if not target.thinks_alike[key]:
        raise DiscardError(f"{request.api} does not set this thinking mode")


def offers_as_written(target: Target, request: Request, output: str) -> bool:
    """Each engine shows a model a custom tool, or one in a namespace, in a way of its own."""
    called = [tool for tool in request.special_tools if tool.name in output]
    prompt = (called and target.prompt(request)) or ""
    return all(tool.name in prompt and (not tool.custom or CUSTOM_INPUT in prompt) for tool in called)
