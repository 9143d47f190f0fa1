"""A failure's raw generation, from the logprobs of a second request."""

from fuzzcall.values.base import JsonObject


def generation(body: JsonObject) -> str | None:
    """The text before the stop token. None unless the reply spells every token."""
    try:
        entries = body["choices"][0]["logprobs"]["content"]
        pieces = [bytes(entry.get("bytes") or entry["token"].encode()) for entry in entries]
        count = body["usage"]["completion_tokens"]
        spoken = pieces[:-1]
        text = b"".join(spoken).decode()
    except (LookupError, TypeError, AttributeError, ValueError):
        return None
    return text if len(pieces) == count and spoken and all(spoken) else None
