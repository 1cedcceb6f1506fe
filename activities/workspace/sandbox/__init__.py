"""Runs a shell command with its folder, read-only toolchains, and nothing else unless granted."""

from activities.workspace.sandbox.command import (
    HOME_INSIDE,
    Command,
    Inlet,
    Mounts,
    NoSandbox,
    Outcome,
    Overlay,
)
from activities.workspace.sandbox.runner import Sandbox

__all__ = ["HOME_INSIDE", "Command", "Inlet", "Mounts", "NoSandbox", "Outcome", "Overlay", "Sandbox"]
