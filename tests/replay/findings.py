"""Findings made by running known cases on real engines."""

from fuzzcall.store import crashers
from fuzzcall.store.export import fixture_files
from fuzzcall.trials.trial import run_trial
from fuzzcall.values.case import Call, Delivery, Message, RenderedCase, Request, Tool
from fuzzcall.values.finding import Aim, Finding

ENGINE = "transformers@5.27.1"
GEMMA = Aim(engine=ENGINE, format="gemma4/gemma4")
SCHEMA = {"type": "object", "properties": {"a": {"type": "string"}}}


def calling(name="f", value="x", calls=1, **delivery):
    return RenderedCase(
        request=Request(tools=(Tool(name=name, parameters=SCHEMA),), thinking=False),
        message=Message(calls=(Call(name=name, arguments={"a": value}),) * calls),
        delivery=Delivery(**delivery),
    )


HYPHEN = calling("get-time")
"""transformers 5.27.1 raises on a Gemma 4 tool name with a hyphen."""


def finding_of(targets, id, case=HYPHEN, aim=GEMMA, symptom=None):
    target = targets.open(aim)
    trial = run_trial(target, case)
    verdict = next(each for each in trial.failures if symptom in (None, each.symptom))
    return Finding(
        id=id,
        title="a title",
        parser="gemma4",
        trigger=(),
        samples=(trial.sample(target, verdict),),
        formats=(aim.format,),
        modes=(verdict.mode,),
    )


def changed(finding, **changes):
    return finding.but(samples=(finding.sample.but(**changes),))


def aimed(finding, **changes):
    setup = finding.sample.setup
    return changed(finding, setup=setup.but(aim=setup.aim.but(**changes)))


def save(root, finding):
    return crashers.save(root, finding, fixture_files(finding))
