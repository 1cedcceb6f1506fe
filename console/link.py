"""One connection to Temporal, which plain code may use from any thread."""

import asyncio
from collections.abc import Coroutine
from datetime import timedelta
from threading import Lock, Thread
from typing import Any, TypeVar

from temporalio.api.workflowservice.v1 import ListWorkflowExecutionsRequest
from temporalio.client import Client, WorkflowExecutionStatus
from temporalio.service import RPCError, RPCStatusCode

from loopwright.domain.errors import BadInput
from loopwright.settings import Settings
from worker.client import address, connect

T = TypeVar("T")

GLANCE = timedelta(seconds=5)
MOST_ASKED_BY_ID = 100


class Link:
    def __init__(self, settings: Settings) -> None:
        self._settings, self._loop, self._connecting = settings, asyncio.new_event_loop(), Lock()
        self._client: Client | None = None
        Thread(target=self._loop.run_forever, name="temporal", daemon=True).start()

    @property
    def client(self) -> Client:
        """The embedded server may come back on another port."""
        with self._connecting:
            target = address(self._settings)
            if not self._client or self._client.service_client.config.target_host != target:
                self._client = self.call(connect(self._settings))
            return self._client

    def call(self, call: Coroutine[Any, Any, T]) -> T:
        try:
            return asyncio.run_coroutine_threadsafe(call, self._loop).result()
        except RPCError as error:
            raise BadInput(f"Temporal answered: {error.message}. `loopwright doctor` may show why.") from None

    def closed_among(self, ids: set[str]) -> set[str]:
        return self.call(_closed_among(self.client, ids))


async def _closed_among(client: Client, ids: set[str]) -> set[str]:
    if len(ids) > MOST_ASKED_BY_ID:  # the list is quick, but lags, so what it lacks is asked for by id
        ids = ids - await _running(client)
    asking = asyncio.Semaphore(MOST_ASKED_BY_ID)

    async def is_closed(run_id: str) -> bool:
        try:
            async with asking:
                described = await client.get_workflow_handle(run_id).describe(rpc_timeout=GLANCE)
        except RPCError as error:
            if error.status == RPCStatusCode.NOT_FOUND:
                return True
            raise
        return described.status != WorkflowExecutionStatus.RUNNING

    answers = await asyncio.gather(*map(is_closed, ids))
    return {run_id for run_id, closed in zip(ids, answers, strict=True) if closed}


async def _running(client: Client) -> set[str]:
    """Through the bare service, since the client's own list decodes every search attribute."""
    request = ListWorkflowExecutionsRequest(namespace=client.namespace, query="ExecutionStatus = 'Running'")
    found: set[str] = set()
    while True:
        page = await client.workflow_service.list_workflow_executions(request, timeout=GLANCE)
        found |= {each.execution.workflow_id for each in page.executions}
        request.next_page_token = page.next_page_token
        if not page.next_page_token:
            return found
