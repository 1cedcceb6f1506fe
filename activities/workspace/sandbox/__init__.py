"""Runs a shell command with its folder, read-only toolchains, and nothing else unless granted."""

from activities.workspace.sandbox.command import Command, Inlet, NoSandbox, Outcome
from activities.workspace.sandbox.runner import Sandbox

__all__ = ["Command", "Inlet", "NoSandbox", "Outcome", "Sandbox"]
