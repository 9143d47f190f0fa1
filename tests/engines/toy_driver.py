"""A driver that misbehaves as the request's `do` field says."""

import asyncio
import enum
import logging
import os
import re
import time
from pathlib import Path

from fuzzcall.engines.drivers import worker

served = []


class Colour(enum.StrEnum):
    RED = "red"


def echo(body):
    return body


def count(body):
    served.append(1)
    return {"served": len(served), "fork": os.getpid(), "group": os.getpgrp()}


def branch(body):
    if body["left"]:
        return {"took": "left"}
    return {"took": "right"}


def enum_reply(body):
    return {"colour": Colour.RED}


def chatter(body):
    print("x" * 100_000)
    return {"log_size": os.fstat(1).st_size}


def nap(body):
    time.sleep(body["seconds"])
    return {}


async def in_executor(body):
    return await asyncio.get_running_loop().run_in_executor(None, divide, body)


def divide(body):
    return 1 / 0


def log_and_reply(body):
    try:
        divide(body)
    except ZeroDivisionError:
        logging.exception("failed")
    yield from worker.sse_chunks(['data: {"n": 1}\n\n', b'data: {"error": {"message": "oops"}}\n\n'])


def step():
    return sum(range(50))


def spin(body):
    while True:
        try:
            while True:
                step()
        except BaseException:
            pass


def stream_then_spin(body):
    yield {"n": 1}
    spin(body)


def spin_in_c(body):
    sum(range(10**15))


def backtrack(body):
    re.match(r"(a+)+$", "a" * 80 + "b")


def hoard(body):
    hoarded = []
    try:
        while True:
            hoarded.append(b"x" * 50_000_000)
    except MemoryError:
        return {}


def abort(body):
    os.abort()


def abort_once(body):
    if not Path(body["mark"]).exists():
        Path(body["mark"]).touch()
        os.abort()
    return {}


def swallow_fault(body):
    try:
        raise worker.HarnessFault("a stand-in was called")
    except BaseException:
        return {}


def announce_and_sleep(body):
    Path(body["mark"]).write_text(f"{os.getppid()} {os.getpid()}")
    time.sleep(600)


class Driver:
    version = "1.0"
    groups_tokens = True
    root = str(Path(__file__).parent)
    traced = ("toy_driver.py",)

    def __init__(self, options):
        print("Engines print while they load.")

    def registry(self):
        return {"tool": ["first", "second"], "reasoning": ["think"]}

    def open(self, model):
        if model["tool_parser"] == "second":
            raise worker.Unsupported("second needs a missing package")
        return handle


def handle(body, script):
    if body["do"] == "refuse":
        raise worker.ErrorReply("bad request")
    script.start()
    return globals()[body["do"]](body)
