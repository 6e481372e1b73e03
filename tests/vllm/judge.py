"""Runs in vLLM's environment: reads command lines and request bodies as JSON, and writes what vLLM makes of each."""

import contextlib
import io
import json
import sys
from pathlib import Path

from vllm.entrypoints.cli.serve import make_arg_parser, validate_parsed_serve_args
from vllm.entrypoints.openai.chat_completion.protocol import ChatCompletionRequest
from vllm.utils.argparse_utils import FlexibleArgumentParser

PARSER = make_arg_parser(FlexibleArgumentParser())


def command_line(arguments):
    with contextlib.redirect_stderr(io.StringIO()) as complaint:
        try:
            parsed = PARSER.parse_args(arguments)
            validate_parsed_serve_args(parsed)
        except (SystemExit, ValueError, TypeError) as error:
            return {"refused": f"{error} {complaint.getvalue()[-300:]}"}
    return vars(parsed)


def body(fields):
    try:
        return {"unknown": sorted(ChatCompletionRequest.model_validate(fields).model_extra)}
    except ValueError as error:
        return {"refused": str(error)}


asked = json.load(sys.stdin)
answers = {
    "commands": {name: command_line(arguments) for name, arguments in asked["commands"].items()},
    "bodies": {name: body(fields) for name, fields in asked["bodies"].items()},
}
Path(sys.argv[1]).write_text(json.dumps(answers, default=str))
