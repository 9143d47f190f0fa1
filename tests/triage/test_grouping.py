"""One finding for each cause, on the bugs of vLLM 0.36.0 and SGLang 1.0.1."""

import pytest

from fuzzcall.report.terminal import show_finding
from fuzzcall.store.merge import joined
from fuzzcall.strategies.features import FEATURES
from fuzzcall.strategies.generate import PLAIN
from fuzzcall.strategies.rewrite import with_calls, with_message, with_request
from fuzzcall.triage.failure import Failure
from fuzzcall.triage.grouping import apart_from, attribute, does_new_harm, trigger_of
from fuzzcall.triage.identity import identify
from fuzzcall.triage.investigate import further_sample, investigate
from fuzzcall.triage.shared_code import shared_code
from fuzzcall.triage.shrink import Shrinker
from fuzzcall.trials.trial import run_trial
from fuzzcall.values.case import Call, Delivery, Edit, Message, RenderedCase, Request, Tool
from fuzzcall.values.finding import Aim

HERMES, CODER, GLM = "qwen3-hermes/qwen3-instruct-2507", "qwen3-xml/qwen3-coder", "glm/glm45"


def calling(*arguments):
    return with_calls(PLAIN, [Call(name="f", arguments=each) for each in arguments])


def typed(schema, value):
    parameters = {"type": "object", "properties": {"a": schema}, "$defs": {"N": {"type": "integer"}}}
    return RenderedCase(
        request=Request(tools=(Tool(name="f", parameters=parameters),)),
        message=Message(calls=(Call(name="f", arguments={"a": value}),)),
    )


@pytest.fixture
def failure(targets):
    def of(format, case, engine="vllm@0.36.0"):
        target = targets.open(Aim(engine=engine, format=format))
        trial = run_trial(target, case)
        return Failure(target, trial, trial.failures[0])

    return of


@pytest.fixture
def discover(failure):
    return lambda *where: investigate(Shrinker(failure(*where)).shrink())


def test_one_cause_has_one_id_whatever_case_hits_it(discover):
    small = discover(HERMES, calling({"a": "</tool_call>"})).finding
    large = with_message(calling({"n": 3}, {"é": ['a "b" </tool_call> c']}), content="Let me see.")
    assert discover(HERMES, large).finding.id == small.id
    assert small.trigger == ("call_marker_in_arguments",)


def test_the_explanation_shows_the_nearest_case_that_passes(discover):
    finding = discover(CODER, typed({"$ref": "#/$defs/N"}, 1)).finding
    assert "$ref" in finding.explanation.passing_change
    assert any(line.file.startswith("vllm/") and line.text for line in finding.explanation.lines)


def test_a_fault_in_shared_code_is_one_finding(discover):
    reference = {"$ref": "#/$defs/N"}
    direct = discover(CODER, typed(reference, 1)).finding
    in_a_union = discover(GLM, typed({"anyOf": [reference, {"type": "null"}]}, 1)).finding
    assert direct.id == in_a_union.id
    assert direct.parser != in_a_union.parser


def test_the_same_mistake_in_two_parsers_is_two_findings(discover):
    hermes = discover(HERMES, calling({"a": "</tool_call>"})).finding
    assert discover(CODER, calling({"a": "</function>"})).finding.id != hermes.id


def test_every_effect_of_a_stop_string_is_the_handlers(discover):
    stops = ("\nObservation:", "\n\n\n\n\n\nEND OF EVERYTHING")
    findings = [discover(GLM, with_request(PLAIN, stop=(stop,))).finding for stop in stops]
    assert len({finding.id for finding in findings}) == 1
    assert findings[0].parser == "handler"


def test_a_deviation_that_changes_nothing_is_not_the_cause(discover):
    case = typed({"$ref": "#/$defs/N"}, 1)
    edited = case.but(edits=(Edit(kind="drop", call=0, marker="</tool_call>"),))
    assert discover(CODER, edited).finding.id == discover(CODER, case).finding.id


def test_a_known_cause_explains_a_failure_unless_another_hides_behind_it(failure, discover):
    cause = discover(CODER, calling({"a": "</function>"})).cause
    assert attribute(failure(CODER, calling({"a": 1, "b": "x </function> y"})), [cause]) is cause

    both = typed({"$ref": "#/$defs/N"}, 1)
    both = with_message(both, calls=(*both.message.calls, Call(name="f", arguments={"b": "</function>"})))
    behind = attribute(failure(CODER, both), [cause])
    assert isinstance(behind, Failure)
    assert "</function>" not in repr(behind.case.message)


@pytest.fixture
def in_sglang(failure):
    def identity(format, case):
        shrunk = Shrinker(failure(format, case, "sglang@1.0.1")).shrink()
        return identify(shrunk, trigger_of(shrunk))

    return identity


def dropping(marker):
    return PLAIN.but(edits=(Edit(kind="drop", call=0, marker=marker),))


def answer(text):
    return with_message(PLAIN, content=text, calls=())


FOLLOWED_UP = with_request(PLAIN, follow_up=True)
THINKING = with_request(PLAIN, thinking=True)
AT_ONCE = with_message(PLAIN, content="x").but(delivery=Delivery(splits=()))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (("mistral/v3", FOLLOWED_UP), ("mistral/v11", FOLLOWED_UP)),
        (("mistral/v11", answer("See [")), ("mistral/v11", answer("See [TOOL"))),
        (("ling/3.0", dropping("</arg_key>")), ("ling/3.0", dropping("<arg_value>"))),
        (("deepseek/v31", AT_ONCE), ("deepseek/v31", with_message(PLAIN, content="<"))),
        (("gemma4/gemma4", THINKING), ("gemma4/gemma4", THINKING.but(edits=dropping("<tool_call|>").edits))),
        (("hunyuan/hy3", typed({"$ref": "#/$defs/N"}, 1)), ("hunyuan/hy3", typed({"enum": [1]}, 1))),
    ],
    ids=[
        "refused-history",
        "held-bracket",
        "argument-pair",
        "text-before-opener",
        "idle-deviation",
        "one-fault",
    ],
)
def test_two_faces_of_one_cause_have_one_id(in_sglang, one, other):
    assert in_sglang(*one).id == in_sglang(*other).id


def test_markup_that_leaks_into_reasoning_is_the_reasoning_parsers_fault(in_sglang):
    assert in_sglang(GLM, PLAIN).parser == "glm45"


@pytest.mark.parametrize("engine", ["vllm", "sglang"])
def test_shared_code_names_real_parsers_and_features(targets, engine):
    registry = targets.engine(engine).registry()
    for code in shared_code()[engine]:
        assert set(code.tool) <= set(registry.tool)
        assert set(code.reasoning) <= set(registry.reasoning)
        assert set(code.features) <= set(FEATURES)


def test_a_failure_behind_a_failing_plain_call_does_not_shrink_into_it(targets):
    target = targets.open(Aim(engine="sglang@1.0.1", format="gpt-oss/harmony"))

    def lost_call(case):
        trial = run_trial(target, case)
        return Failure(target, trial, next(v for v in trial.failures if v.area == "call"))

    plain = investigate(lost_call(PLAIN)).cause
    hidden = lost_call(with_message(calling({"a": "x <|end|> y", "b": 1}), reasoning="Hm."))
    assert plain.trigger == ()
    assert attribute(hidden, [plain]) is hidden
    assert trigger_of(Shrinker(hidden).shrink()) == ()
    assert "marker_in_arguments" in trigger_of(Shrinker(hidden, apart_from([plain], hidden)).shrink())[0]


def test_a_worse_harm_of_a_known_deviation_becomes_a_further_sample(failure):
    def lacking(marker, **parts):
        case = with_message(dropping(marker), reasoning="Let me think.", **parts)
        return failure("gpt-oss/harmony", case, "sglang@1.0.1")

    first = investigate(Shrinker(lacking("<|start|>")).shrink())
    worse = lacking("<|constrain|>")
    assert attribute(worse, [first.cause]) is first.cause
    assert does_new_harm(worse, first.cause, [first.cause])
    assert not does_new_harm(lacking("<|start|>"), first.cause, [first.cause])

    further = further_sample(worse, first.cause)
    assert not does_new_harm(lacking("<|message|>"), first.cause, [first.cause, further.cause])
    finding = joined(first.finding, further.finding)
    assert (finding.id, finding.sample) == (further.finding.id, first.finding.sample)
    (other,) = finding.other_harms
    assert (other.verdict.symptom, other.case.message.reasoning) == ("empty_turn", "x")
    assert finding.order < first.finding.order
    assert "also       yields a silently empty turn" in show_finding(finding)
