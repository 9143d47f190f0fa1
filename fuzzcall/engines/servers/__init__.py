"""Real, unmodified servers as engines. They run a tiny model that emits what its prompt spells."""

from fuzzcall.engines.servers.launch import NAMES, installed, serve, start
from fuzzcall.engines.servers.model import model_name, write_model

__all__ = ["NAMES", "installed", "model_name", "serve", "start", "write_model"]
