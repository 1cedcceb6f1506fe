"""A local stand-in for the model providers. Its replies come from a script; its rules are the real ones."""

from console.demo.provider.script import Call, Fault, Say, Script, Search, call
from console.demo.provider.seen import Seen
from console.demo.provider.server import ScriptedProvider

__all__ = ["Call", "Fault", "Say", "Script", "ScriptedProvider", "Search", "Seen", "call"]
