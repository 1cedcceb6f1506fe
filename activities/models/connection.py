"""One provider's official client, used for plain JSON, so that no event is built into a typed model."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import quote as escape

import httpx2
import orjson

from activities.models.clients import client_for, headers_for, import_sdk
from activities.models.credentials import Credentials, SignIn
from activities.models.endpoint import Endpoint
from activities.models.failures import Failure, quote
from activities.models.fan_out import SharedPrompts
from activities.models.types import Json, ProviderError, Transient, Unavailable
from activities.models.usage_estimate import CallProgress

NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError)
MALFORMED = (ValueError, LookupError, TypeError, AttributeError)
LOOK_UP_SECONDS = 20
TOKENS_MASKED = 4  # requests in flight may still hold the ones before the latest


class Connection:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.shared_prompts = SharedPrompts(endpoint.provider.cache_seconds)
        self._sign_in = SignIn(endpoint) if endpoint.cloud and not endpoint.key else None
        self._opening = asyncio.Lock()
        self._sdk: Any = None
        self._http: Any = None  # outlives each client, whose credentials expire
        self._client: Any = None
        self._credentials: Credentials | None = None
        self._headers: dict[str, object] = {}

    @asynccontextmanager
    async def stream(
        self, path: str, body: Json, progress: CallProgress
    ) -> AsyncIterator[AsyncIterator[Json]]:
        """The reply's events. Whatever goes wrong while they are read leaves as a `ProviderError`."""
        await self._open()
        try:
            events = await self._post_signed_in(path, _encode(body | {"stream": True}))
            progress.is_answered = True
            async with events:
                if events.response.headers.get("content-type", "").startswith("text/html"):
                    raise Unavailable(f"{self._who} answered with a web page. Check its base_url.")
                try:
                    yield _watched(events, progress)
                except MALFORMED as error:
                    raise self._broken(f"sent a reply that cannot be read ({type(error).__name__})") from None
        except (self._sdk.APIError, httpx2.HTTPError, ProviderError) as error:
            failure = error if isinstance(error, ProviderError) else self._translate(error, progress)
            failure.maybe_billed |= progress.pieces > 0
            raise failure from None  # the cause may quote the key

    @property
    def models_path(self) -> str:
        return "/v1/models" if self.endpoint.api == "anthropic" else "/models"

    async def describe(self, model_name: str) -> Json | None:
        """The models API's entry, or None where there is no such API or the key may not read it."""
        entry = await self.ask(f"{self.models_path}/{escape(model_name, safe='')}")
        return entry if isinstance(entry, dict) and "id" in entry else None

    async def ask(self, path: str, body: Json | None = None, seconds: float = LOOK_UP_SECONDS) -> object:
        """A free question, which a server need not understand. None if it does not."""
        await self._open()
        send = partial(self._client.post, body=body) if body else self._client.get
        try:
            return await send(path, cast_to=object, options={"headers": self._headers, "timeout": seconds})
        except self._sdk.APIStatusError as error:
            failure = Failure.read(error.body, error.status_code)
            if failure.denies_model or (failure.status == 401 and "scope" not in failure.message):
                raise failure.as_error(self.endpoint) from None
            return None
        except self._sdk.APIError as error:
            raise self._translate(error, CallProgress()) from None
        except ValueError:
            return None

    async def fetch(self, path: str, body: Json | None = None) -> str | None:
        """The answer to a request that does not stream. None if there is no such path."""
        await self._open()
        send = self._client.get if body is None else partial(self._client.post, content=_encode(body))
        try:
            return str(await send(path, cast_to=str, options={"headers": self._headers}))
        except self._sdk.NotFoundError:
            return None
        except self._sdk.APIError as error:
            # The work is done before such an answer begins, so silence does not show that it was free.
            raise self._translate(error, CallProgress(is_answered=True)) from None

    async def upload_for_a_batch(self, line: Json, kept_seconds: int) -> str:
        """Stores a file of one line at OpenAI, and returns its id."""
        await self._open()
        try:
            file = await self._client.files.create(
                file=("request.jsonl", _encode(line) + b"\n"),
                purpose="batch",
                expires_after={"anchor": "created_at", "seconds": kept_seconds},
                extra_headers=self._headers,
            )
        except self._sdk.APIError as error:
            raise self._translate(error, CallProgress()) from None
        return str(file.id)

    async def delete_file(self, file: str) -> None:
        """One try is enough, since every file that a batch makes also expires."""
        await self._open()
        with suppress(self._sdk.APIError):
            await self._client.files.delete(file, extra_headers=self._headers, timeout=LOOK_UP_SECONDS)

    def cut_short(self) -> Transient:
        return self._broken("ended its reply early")

    async def aclose(self) -> None:
        if self._http is not None:
            await self._http.aclose()

    @property
    def _who(self) -> str:
        return f"Provider `{self.endpoint.name}` at {self.endpoint.host}"

    def _broken(self, how: str) -> Transient:
        return Transient(f"{self._who} {how}.", maybe_billed=True)

    def _translate(self, error: Any, progress: CallProgress) -> ProviderError:
        if isinstance(error, self._sdk.APIStatusError):
            return Failure.read(error.body, error.status_code, error.response.headers).as_error(self.endpoint)
        if not isinstance(error, self._sdk.APIConnectionError | httpx2.HTTPError):
            return Failure.read(error.body).as_error(self.endpoint)
        cause = error.__cause__ or error
        reason = quote(str(cause) or type(cause).__name__, self.endpoint)
        if isinstance(cause, NEVER_SENT):
            return Transient(f"{self._who} cannot be reached ({reason}). Check the network and its base_url.")
        return Transient(f"{self._who} stopped answering ({reason}).", maybe_billed=progress.is_answered)

    async def _post_signed_in(self, path: str, body: bytes) -> Any:
        """A token can end before its time. The request that finds that out is free, so it is sent again."""
        used = self._credentials
        try:
            return await self._post(path, body)
        except self._sdk.APIStatusError as error:
            if not self._sign_in or error.status_code not in (401, 403):
                raise
            refusal = error
        await self._open(refused=used)
        if self._credentials == used:
            raise refusal
        return await self._post(path, body)

    async def _post(self, path: str, body: bytes) -> Any:
        moves_model_to_path = self.endpoint.provider.cloud in ("bedrock", "vertex")
        return await self._client.post(
            path,
            **({"body": json.loads(body)} if moves_model_to_path else {"content": body}),
            options={"headers": self._headers},
            cast_to=object,
            stream=True,
            stream_cls=self._sdk.AsyncStream[object],
        )

    async def _open(self, refused: Credentials | None = None) -> None:
        async with self._opening:
            if self._sdk is None:
                self._sdk, self._http = await asyncio.to_thread(import_sdk, self.endpoint)  # takes a second
            credentials = Credentials(self.endpoint.key)
            if self._sign_in:
                afresh = refused is not None and refused == self._credentials
                credentials = await asyncio.to_thread(self._sign_in.credentials, afresh=afresh)
            if credentials != self._credentials:
                self._client = client_for(self._sdk, self.endpoint, credentials, self._http)
                self._headers = headers_for(self._sdk, self.endpoint, credentials)
                tokens = (*self.endpoint.tokens, *filter(None, (credentials.token, credentials.secret_key)))
                self.endpoint = replace(self.endpoint, tokens=tokens[-TOKENS_MASKED:])
                self._credentials = credentials


async def _watched(events: AsyncIterator[Json], progress: CallProgress) -> AsyncIterator[Json]:
    async for event in events:
        progress.see(event)
        yield event


def _encode(body: Json) -> bytes:
    try:
        return orjson.dumps(body)
    except TypeError:  # a lone surrogate, as in a file name that is not UTF-8, or an enormous integer
        return json.dumps(body, ensure_ascii=False).encode(errors="replace")
