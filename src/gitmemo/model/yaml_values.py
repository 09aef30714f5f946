"""Writes values as one-line YAML. A new memory then needs no YAML library, whose import and
0.4 ms a header would be most of the time of a write and of an import.
"""

import json
import re
from typing import Any

# Anything that some YAML reader might take for other than this very text is quoted instead.
_PLAIN = re.compile(
    r"(?!(?i:y|n|yes|no|on|off|true|false|null)\Z)(?![\d_]|\Z)\w[\w./@*+ -]*(?<! )"
    r"|(?!0[xob])[0-9]+[a-df-z][a-z0-9]*"
)
_RAW_IN_JSON_ONLY = {
    code: f"\\u{code:04x}" for code in (*range(0x7F, 0xA0), 0x2028, 0x2029, 0xFEFF, 0xFFFE, 0xFFFF)
}


def to_yaml(value: Any) -> str:
    if isinstance(value, str):
        if _PLAIN.fullmatch(value):
            return value
        return json.dumps(value, ensure_ascii=False).translate(_RAW_IN_JSON_ONLY)
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return "{" + ", ".join(f"{to_yaml(k)}: {to_yaml(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(to_yaml, value)) + "]"
    return json.dumps(value)
