"""Real, unmodified servers as engines. They run a tiny model that emits what its prompt spells."""

from fuzzcall.engines.servers.launch import start
from fuzzcall.engines.servers.model import model_name, write_model

__all__ = ["model_name", "start", "write_model"]
