"""The words that speak of secrets, as parts of regular expressions that ignore case."""

import re
from functools import lru_cache

_ALWAYS = r"passw(?:or)?d|pwd|passphrase|secret|signature"
_KEY = r"(?:api|app|access|account|master|private|sas|secret|subscription)[-_.]?key"
SURE = (
    rf"(?:{_ALWAYS}|{_KEY}|_pass|(?<!page)(?<!page_)(?<!next)(?<!next_)token|credentials?"
    r"|auth(?:orization)?|cookie|jaas\.config|auth\.user[-.]info)"
)
"""The end of a name."""
SUSPECT = rf"(?:{_ALWAYS}|{_KEY}|token|credential|authorization|jaas)[\w.-]{{0,40}}+"
"""Anywhere in a name."""
SUSPECT_IN_OPTIONS = r"(?:password|secret|token|api.?key|access.key)[\w. -]{0,200}+"
"""Of Flink, whose names may go on with an account's host. Its `credentials.provider` is no secret."""
SUSPECT_IN_PROGRAMS = (
    r"(?:cookie|webhook|app[._-]?code|(?<![a-z])(?:pass|auth)(?![\w-])|密[码碼钥鑰]|口令|令牌)"
)
"""In SQL, these are as likely to be columns."""
IDENTIFIED = r"\bIDENTIFIED\s++(?:WITH\s++\S++\s++)?(?:BY|AS)"
CALLS = (
    r"(?:(?:crypt|hmac|dblink|openrowset|opendatasource|password|passphrase)\w{0,30}+"
    r"|\b(?:remote|mysql|postgresql|s3))\s*+"
)
"""The functions of SQL that take keys or passwords."""
IN_QUERIES = ("key", "sig", "sign", "code")
"""Suspect as the name of a URL's parameter."""
_SIGNS = (
    *("pass", "pwd", "secret", "token", "signature", "credential", "auth", "cookie", "jaas", "key"),
    *("://", "jdbc:", "identified", "bearer", "curl", "mysql", "/hook", "/webhooks", "slack", "密码", "密碼"),
)


def names_a_secret(name: str) -> bool:
    return bool(re.search(rf"{SURE}$", name, re.IGNORECASE))


@lru_cache(maxsize=4096)
def may_name_a_secret(name: str) -> bool:
    return bool(re.search(f"{SURE}$|{SUSPECT}|{SUSPECT_IN_PROGRAMS}", name, re.IGNORECASE))


def may_hold_secrets(text: str) -> bool:
    """Sure ones. It is quick, and false of most."""
    return any(map(text.lower().__contains__, _SIGNS))
