"""Errors that fuzzcall raises on purpose."""


class FuzzcallError(Exception):
    """A problem that the user can act on. The message is one line: input, cause, next step."""


class HarnessError(FuzzcallError):
    """fuzzcall could not drive an engine. Never a finding and never a pass."""


class BrokenEngineError(HarnessError):
    """The engine's own code raised while it was set up."""


class UnsupportedError(FuzzcallError):
    """The engine has no parser for this format, or lacks a dependency that the message names."""


class DiscardError(Exception):
    """No model could emit this case in this format. The message is a short reason, used for counting."""
