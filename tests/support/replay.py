"""Replaying histories under Temporal's strict sandbox, which the worker relaxes to save memory."""

from temporalio.worker import Replayer
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner

from worker.client import CONVERTER
from worker.serving import WORKFLOWS


async def replay_failures(histories, runner=None):
    """By default our own modules are imported inside the sandbox, where clocks and chance are forbidden."""

    async def each():
        for history in histories:
            yield history

    runner = runner or SandboxedWorkflowRunner()
    replayer = Replayer(workflows=WORKFLOWS, data_converter=CONVERTER, workflow_runner=runner)
    results = await replayer.replay_workflows(each(), raise_on_replay_failure=False)
    return list(results.replay_failures.values())
