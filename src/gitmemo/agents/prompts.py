"""This module finds which words of a prompt are the user's own, and what they ask of memory."""

import re

# We, or a host, put blocks with these tags into the user's messages.
_INJECTED = (
    "gitmemo",
    "hook_context",
    "session_context",
    "system-reminder",
    "task-notification",
    "local-command-stdout",
    "local-command-caveat",
    "bash-stdout",
    "bash-stderr",
    "command-message",
)
_MEMORY = r"(?:(?:all|any|the|your|my|our|saved|stored|long-term) )*(?:memory|memories|gitmemo)"
# What follows must end the request: in "without memory leaks", memory is no object of it.
_END = (
    r"(?= ?(?:$|[.,;:!)\n]|[-–—] "
    r"|(?:please|and|here|now|again|today|(?:for|in) (?:this|now|the rest))\b))"
)
_START = r"(?:^|[.,;:!\n(] ?|\b(?:please|and|but|just|now) )"
_SWITCH_OFF = (
    r"(?:ignore|disable|turn off|stop using|(?:don['’]?t|do not) use"
    r"|(?:answer |work |proceed )?without(?: using)?)"
)
_SWITCH_ON = r"(?:use|enable|turn on|resume|stop ignoring|(?:don['’]?t|do not) ignore)"


def own_words(text: str) -> str:
    """Remove injected blocks, so that we neither recall by nor learn from our own output."""
    for tag in _INJECTED:
        if f"</{tag}>" in text:
            text = re.sub(rf"(?s)<{tag}(?: [^<>]*)?>(?:(?!<{tag}[ >]).)*?</{tag}>", "", text)
    return text.strip()


def wants_recall(prompt: str) -> bool | None:
    """Return True if the prompt turns recall on, False if it turns it off, and otherwise None."""
    lowered = prompt.lower()
    if "memo" not in lowered:
        return None
    request = rf"{_START}(?:({_SWITCH_ON})|{_SWITCH_OFF}) {_MEMORY}{_END}"
    requests = re.findall(request, re.sub(r"[ \t\r]+", " ", lowered))
    return bool(requests[-1]) if requests else None
