"""Findings from real engines, and text that must stay text."""

from fuzzcall.store import crashers
from fuzzcall.store.export import fixture_files
from fuzzcall.triage.failure import Failure
from fuzzcall.triage.investigate import investigate
from fuzzcall.trials.trial import run_trial
from fuzzcall.values.case import Call, Delivery, Message, RenderedCase, Request, Tool
from fuzzcall.values.finding import Aim

WRITABLE = "</script><img src=x onerror=alert(1)><!-- ]]> &amp; {{ 7*7 }} \x1b[31m\x00\r\u202e \"\"\" ''' \\"
PAYLOAD = WRITABLE + "\ud800"
"""No tokenizer takes the lone surrogate, but an engine's reply or error can hold one."""
UNSAFE = "\x1b\x00\r\u202e\ud800"

TRANSFORMERS, VLLM, SGLANG = "transformers@5.27.1", "vllm@0.36.0", "sglang@1.0.1"
QWEN, QWEN_XML, GEMMA = "qwen3-hermes/qwen3-hybrid", "qwen3-xml/qwen3-coder-next", "gemma4/gemma4"
LOOPING_PARSER = """
from vllm.tool_parsers import ToolParserManager

@ToolParserManager.register_module("looping")
class Looping(ToolParserManager.get_tool_parser("hermes")):
    def extract_tool_calls(self, model_output, *args, **kwargs):
        while "\\u00e9" in model_output:
            pass
        return super().extract_tool_calls(model_output, *args, **kwargs)
"""


def calling(value="x", name="f", schema=None, edits=(), **delivery):
    parameters = {"type": "object", "properties": {"a": schema or {"type": "string"}}}
    return RenderedCase(
        request=Request(tools=(Tool(name=name, parameters=parameters),)),
        message=Message(calls=(Call(name=name, arguments={"a": value}),)),
        edits=edits,
        delivery=Delivery(**delivery),
    )


def discover(targets, engine, format, case, symptom=None, **aim):
    target = targets.open(Aim(engine=engine, format=format, **aim))
    trial = run_trial(target, case)
    verdict = next(each for each in trial.failures if symptom in (None, each.symptom))
    return investigate(Failure(target, trial, verdict))


def wrong_type(targets):
    """transformers 5.27.1 turns the JSON string "None" into null where the schema allows both."""
    case = calling("None", schema={"anyOf": [{}, {"type": "null"}]})
    return discover(targets, TRANSFORMERS, QWEN, case)


def save(root, discovery):
    finding = discovery.finding
    return crashers.save(root, finding, {**fixture_files(finding), **discovery.repro.files()})


def with_sample(finding, **changes):
    return finding.but(samples=(finding.sample.but(**changes),))


def showing(finding, symptom, id, class_="bug"):
    return with_sample(finding, verdict=finding.verdict.but(symptom=symptom, class_=class_)).but(id=id)
