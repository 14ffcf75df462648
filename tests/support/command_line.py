"""Runs the `emcomm` command in this process, which is quicker than starting one."""

import contextlib
import io
import json

from emcomm.cli.main import _run


def printed(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        status, message = _run(list(map(str, arguments)))
    assert status == 0, message
    return out.getvalue()


def result(*arguments):
    return json.loads(printed(*arguments, "--json"))


def refusal(*arguments):
    status, message = _run(list(map(str, arguments)))
    assert status == 1
    assert "\n" not in message
    return message
