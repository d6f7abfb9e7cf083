"""The HTTP interface by which another process reads and steers the simulator."""

from collections.abc import Mapping
from typing import Annotated, Any

from aiohttp import web
from pydantic import BaseModel, Field, NonNegativeFloat, PositiveInt

from notifications.simulator.dialects.base import respond
from notifications.simulator.record import Answer, Received
from notifications.simulator.site import Site, post


class Behaviour(BaseModel, extra="forbid"):
    latency: NonNegativeFloat = 0
    quota: PositiveInt | None = None
    fault: Answer | None = None
    share: Annotated[float, Field(ge=0, le=1)] = 1
    seed: int = 0


class Target(BaseModel, extra="forbid"):
    url: str


class Text(Target):
    origin: str
    text: str


async def control(sites: Mapping[str, Site], request: web.BaseRequest) -> web.Response:
    try:
        result = await _act(sites, request.method, request.path.strip("/").split("/"), await request.read())
    except ValueError as error:
        return respond(400, {"error": str(error)})
    return respond(404, {"error": "No such account or action."}) if result is None else respond(200, result)


async def _act(sites: Mapping[str, Site], method: str, path: list[str], body: bytes) -> Any:
    match method, path:
        case "GET", ["stats"]:
            return {name: site.account.stats() for name, site in sites.items()}
        case "POST", ["reset"]:
            for site in sites.values():
                await site.reset()
            return {}
        case "GET", ["accounts", name, "received"] if name in sites:
            return [_shown(message) for message in sites[name].account.received]
        case "POST", ["accounts", name] if name in sites:
            await _change(sites[name], Behaviour.model_validate_json(body))
            return {}
        case "POST", ["accounts", name, "webhooks"] if name in sites:
            return await sites[name].post_receipts(Target.model_validate_json(body).url)
        case "POST", ["accounts", name, "inbound"] if name in sites:
            text = Text.model_validate_json(body)
            return await post([sites[name].dialect.inbound(text.origin, text.text, text.url)])
    return None


async def _change(site: Site, wanted: Behaviour) -> None:
    if "latency" in wanted.model_fields_set:
        site.account.latency = wanted.latency
    if "quota" in wanted.model_fields_set:
        site.account.quota = wanted.quota
    if "fault" in wanted.model_fields_set:
        await site.set_fault(wanted.fault, wanted.share, wanted.seed)


def _shown(message: Received) -> dict[str, Any]:
    return {
        "provider_id": message.provider_id,
        "reference": message.reference,
        "destination": message.destination,
        "arrived_at": message.arrived_at,
        "payload": message.payload and message.payload.decode(errors="replace"),
    }
