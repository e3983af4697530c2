"""Takes credentials out of other tools' SQL and names before they are traced, stored or sent on."""

import re

from headwater.lineage.datasets import locating, without_credentials
from headwater.spec.passwords.spans import masked
from headwater.spec.passwords.suspect import IN_STRINGS
from headwater.spec.passwords.words import may_name_a_secret
from headwater.sql.passwords import with_options, without_secrets

_PLAIN_OPTION = re.compile(r".*(?:format|mode|interval|parallelism|timeout|ttl|\.name|group\.id)")


def redacted(sql: str) -> str:
    """It has the same lines and the same lineage. Of a connector's options, only the harmless keep values."""
    return without_secrets(with_options(sql, _option))


def redacted_name(name: str) -> str:
    """Of a namespace, a dataset or a job, which may be an address."""
    if "jdbc:" not in name:
        name = re.sub(r"\A[^\s/:@]+:[^\s/]+@(?=[\w.-]+(?::\d+)?(?:/|\Z))", "", name)
    name = without_credentials(name)
    return masked(name, IN_STRINGS.spans(name))


def _option(key: str, value: str) -> str:
    if not locating([(key, value)]):
        is_plain = _PLAIN_OPTION.fullmatch(key) and not may_name_a_secret(key)
        return value if is_plain else masked(value, [(0, len(value))])
    database = re.search(r";databaseName=[^;]+", value, re.IGNORECASE) if "://" in value else None
    return without_credentials(value) + (database[0] if database else "")
