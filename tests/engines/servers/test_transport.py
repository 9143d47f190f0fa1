"""What a limit or the network does to a reply is not blamed on the parser."""

import asyncio
import json

import pytest

from fuzzcall.engines.servers import endpoint as endpoints
from fuzzcall.engines.servers.compatible import ChatEndpoint
from fuzzcall.engines.servers.process import Site
from fuzzcall.engines.servers.wire import CHAT, Client
from fuzzcall.families import catalog
from fuzzcall.probe.deployment import Address, Deployment
from fuzzcall.values.errors import HarnessError
from tests.engines.servers.jobs import QWEN, job
from tests.probe.stub import completion, stub

pytestmark = pytest.mark.engine
WHOLE = completion({"stream": True}, "ok")
CUT = 200, {}, WHOLE[2][:30]


class Stubbed(ChatEndpoint):
    """The stub runs no scripted model, so its script is taken as emitted."""

    checks = False

    def client(self):
        return self.site.place

    def _suffix(self, body):
        return 0

    def verify(self, body, script):
        if self.checks:
            endpoints.accepted(self.send(CHAT, body))


def served(answers, checks=False, stream=True):
    format, answers = catalog.load(QWEN), iter(answers)
    with stub(lambda _: next(answers)) as server, pytest.MonkeyPatch.context() as patch:
        patch.setattr(endpoints, "PAUSES", (0, 0))
        endpoint = Stubbed(Site(Client(server.url.removesuffix("/v1"))), format)
        endpoint.checks = checks
        return endpoint.run(job(format, stream=stream)).outcome


def error(status, reason="no"):
    return status, {}, json.dumps({"error": reason})


@pytest.mark.parametrize("status", [401, 403, 408, 429, 502, 503, 504])
def test_a_limit_or_a_gateway_is_an_error(status):
    with pytest.raises(HarnessError, match=f"HTTP {status}"):
        served([error(status)] * 3)


@pytest.mark.parametrize(
    ("answers", "outcome"),
    [
        ([error(429), error(503), WHOLE], "answered"),
        ([CUT, WHOLE, WHOLE], "answered"),
        ([CUT, WHOLE, CUT, WHOLE, CUT], "raised"),
        ([error(500)], "raised"),
    ],
)
def test_only_what_repeats_on_this_case_is_the_parsers(answers, outcome):
    assert served(answers) == outcome


@pytest.mark.parametrize("stream", [True, False])
def test_a_transport_that_cuts_every_reply_is_an_error(stream):
    with pytest.raises(HarnessError):
        served([CUT] * 5, stream=stream)


@pytest.mark.parametrize(
    ("answer", "outcome"), [(error(400), "refused"), (error(400, ""), "raised"), (error(500), "raised")]
)
def test_only_a_4xx_with_a_reason_is_a_refusal(answer, outcome):
    assert served([answer], checks=True) == outcome


@pytest.mark.parametrize(
    ("answers", "outcome"), [([CUT, WHOLE], "refused"), ([CUT] * 3, "refused"), ([CUT, CUT, WHOLE], "raised")]
)
def test_the_probe_blames_a_cut_reply_only_when_it_repeats(answers, outcome):
    answers = iter(answers)
    with stub(lambda _: next(answers)) as server:
        deployment = Deployment(Address(server.url, "m"), 9, 60)
        reply, _ = asyncio.run(deployment.ask({"messages": [], "stream": True}))
    assert reply.outcome == outcome
