"""Finding what the user plainly asked to have remembered. It needs no model."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from gitmemo.agents.capture.transcript import SAVED
from gitmemo.agents.hosts.host import Message
from gitmemo.recall.terms import terms

_QUOTED = re.compile(r"(?ms)^[ \t]*```.*?(?:^[ \t]*```|\Z)|^[ \t]*>[^\n]*")
_COMMAND = re.compile(
    r"(?s)\A[/$]gitmemo-remember\s+(.+)"
    r"|<command-name>/?gitmemo-remember</command-name>\s*<command-args>(.+?)</command-args>"
)
_REQUEST = re.compile(
    r"""(?imx)
    (?: ^ | (?<=[.!?;,][ ]) | [ ]and[ ](?=(?:please[ ])?remember[ ]that[ ]) ) [ \t]{0,8}
    (?: (?:can|could|would)[ ]you[ ] | i(?:[ ]want|[ ]need|['’]d[ ]like)[ ]you[ ]to[ ] )?
    (?: (?:please|also|and|oh|ok|okay|btw|by[ ]the[ ]way|just|now|always) ,?[ ] ){0,3}
    (?: (?: (?:remember|memori[sz]e|keep[ ]in[ ]mind|(?:don['’]?t|do[ ]not|never)[ ]forget)
            (?:[ ]this)? (?:[ ]for[ ](?:next[ ]time|later|the[ ]future))?
            (?: [ ]that[ ] | [ ]?: | [ ][-–—][ ] | [ ]to[ ](?=always|never)
              | ,?[ ](?=(?:we|our|i|my|always|never)[ ]) ) )
      | (?:save|add|commit) (?:[ ]this)? [ ]to[ ](?:your[ ])?memory (?:[ ]that[ ]|[ ]?:)
      | note[ ]for[ ](?:next[ ]time|later|the[ ]future) [ ]?:
      | (?:from[ ]now[ ]on|going[ ]forward|for[ ]future[ ]reference) (?:[ ]?[:,]|[ ])
    ) \s*"""
)
_SENTENCE_END = re.compile(r"(?<!e\.g)(?<!i\.e)(?<! vs)[.!?](?=\s|$)|(?=\n(?![a-z]))|\Z")
_LIST_ITEM = re.compile(r"\s*(?:[-*•]|\d+[.)])\s+(.+)")
_LEAST_LENGTH = 6


def asked_for(messages: Sequence[Message]) -> list[str]:
    """Less what the agent saved in answer."""
    wanted = []
    for position, message in enumerate(messages):
        if statements := list(_statements(message.text)) if message.role == "user" else []:
            saved = [set(terms(text)) for text in already_saved(messages[position:])]
            wanted += [s for s in statements if not any(_is_covered(s, words) for words in saved)]
    return list(dict.fromkeys(wanted))


def already_saved(messages: Sequence[Message]) -> list[str]:
    return [text for message in messages for name, text in message.tools if name == SAVED]


def _statements(text: str) -> Iterator[str]:
    if command := _COMMAND.search(text):
        yield (command[1] or command[2]).strip()
        return
    text = _QUOTED.sub("", text.replace("\r\n", "\n"))
    for request in _REQUEST.finditer(text):
        rest = text[request.end() :]
        items = [
            item[1] for item in takewhile(bool, map(_LIST_ITEM.match, rest.split("\n"))) if item
        ]
        end = _SENTENCE_END.search(rest)
        for statement in items or [rest[: end.end()] if end else rest]:
            is_question = statement.endswith("?") and "please" not in request[0].lower()
            if len(statement) >= _LEAST_LENGTH and not is_question:
                yield _as_sentence(" ".join(statement.removesuffix("?").split()))


def _as_sentence(statement: str) -> str:
    """Only a plain word gets a capital: `npm` and `src/app.py` are spelled as they are."""
    is_plain = re.match(r"(?:we|our|the|my|always|never|use|all|this|do|don't) ", statement)
    return statement[0].upper() + statement[1:] if is_plain else statement


def _is_covered(statement: str, saved: set[str]) -> bool:
    """The agent rewords what it saves, so half of the words are enough."""
    words = set(terms(statement))
    return 2 * len(words & saved) >= len(words) > 0
