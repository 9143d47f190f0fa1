import pytest


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        (["run", "--engin", "vllm"], "--engin"),
        (["run", "--cases", "x\ny"], "--cases"),
        (["shrink"], "INPUT"),
        (["rum"], "rum"),
    ],
)
def test_a_usage_error_is_one_line(fuzzcall, arguments, named):
    done = fuzzcall(*arguments)
    [line] = done.stderr.splitlines()
    assert (done.returncode, done.stdout) == (2, "")
    assert line.startswith("fuzzcall: ") and named in line


def test_no_arguments_show_the_commands(fuzzcall):
    assert "\nCommands:\n" in fuzzcall().stderr
