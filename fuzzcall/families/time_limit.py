"""A limit on the time that a model's own template may take. The sandbox does not bound loops."""

import signal
import threading

from fuzzcall.families.model_files import ModelFiles
from fuzzcall.families.profile import Dialect
from fuzzcall.families.renderer import Renderer, template_renderer
from fuzzcall.values.base import JsonObject
from fuzzcall.values.errors import FuzzcallError

MOST_CPU_SECONDS = 20.0
"""The first rendering also imports transformers."""


class SlowTemplateError(FuzzcallError):
    pass


def limited_renderer(model: ModelFiles, dialect: Dialect) -> Renderer:
    render = template_renderer(model.template, dialect, model.named_tokens)

    def give_up(*_: object) -> None:
        raise SlowTemplateError(
            f"{model.origin}: the chat template ran for {MOST_CPU_SECONDS:g} s. Fix its loops."
        )

    def limited(messages: list[JsonObject], tools: list[JsonObject], kwargs: JsonObject) -> str:
        # Only the main thread gets signals. A command learns the format there before any other thread does.
        if threading.current_thread() is not threading.main_thread():
            return render(messages, tools, kwargs)
        before = signal.signal(signal.SIGVTALRM, give_up)
        signal.setitimer(signal.ITIMER_VIRTUAL, MOST_CPU_SECONDS)
        try:
            return render(messages, tools, kwargs)
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
            signal.signal(signal.SIGVTALRM, before)

    return limited
