"""What may be a secret, in the strings and comments of SQL, and in programs and notes."""

from headwater.spec.passwords.spans import Patterns
from headwater.spec.passwords.words import (
    IDENTIFIED,
    IN_QUERIES,
    SUSPECT,
    SUSPECT_IN_OPTIONS,
    SUSPECT_IN_PROGRAMS,
)

_VALUE = r"""(?P<it>'[^'\n]*+'|"[^"\n]*+"|[^\s&;'"]++)"""
_REMARKED = r"(?:[^'\n*]|''|\*(?!/))*+"
"""The inside of a string, in a comment that may end first."""
_IN_ADDRESS = (
    r"""(?:://[^\s/:@'"]{0,200}+:(?!\d+(?:[/?;,]|\Z))|jdbc:oracle:\w+:[^\s/@'"]{1,200}+/)"""
    r"""(?P<it>[^\s']{1,500})(?=@)"""
)

IN_STRINGS = Patterns(
    rf"""{SUSPECT}['"]{{0,2}}\s*+[=:]\s*+(?P<it>\\?'{{1,2}}[^']*+'{{1,2}}|"[^"]*+")""",
    rf"""{SUSPECT}=(?P<it>\{{[^}}']{{0,200}}+\}}|(?:[^\s&;'"\\]|\\[^'])++)""",
    _IN_ADDRESS,
)
IN_OPTIONS = Patterns(
    rf"{SUSPECT_IN_OPTIONS}'\s*+=\s*+'(?!true'|false')(?P<it>(?:[^']|'')++)'",
    r"[?&;]password=(?P<it>[^&;']++)",
    _IN_ADDRESS,
)
IN_REMARKS = Patterns(
    rf"""(?:{SUSPECT}['"]?|IDENTIFIED[ ]BY)[ \t]*+(?:[=:：]|(?=['"]))[ \t]*+"""
    rf"(?P<mark>'(?={_REMARKED}'))?(?P<it>(?(mark){_REMARKED}|(?:[^\s*]|\*(?!/))++))",
    rf"(?:{SUSPECT}|{IDENTIFIED})\s*+\(?\s*+[NE]?'(?P<it>{_REMARKED})'",
)
IN_PROGRAMS = Patterns(
    r"""(?:authorization|cookie):[ \t]*+(?P<it>[^'"\n]++)""",
    r"\bBearer[ \t]++(?P<it>[\w.~+/=-]{8,}+)",
    rf"""{SUSPECT_IN_PROGRAMS}['"]?[ \t]*+[=:：][ \t]*+{_VALUE}""",
    rf"(?<!\S)--[\w.-]{{0,60}}?(?:{SUSPECT}|{SUSPECT_IN_PROGRAMS}[\w.-]{{0,40}}+)[ \t]++(?!-){_VALUE}",
    r"""(?<!\S)(?:-u|--user)[ \t=]*+['"]?[^\s:'"]{1,200}+:(?P<it>[^\s'"]++)""",
    rf"\b(?:mysql|mariadb)[^\n|;&]{{0,300}}?[ \t](?-i:-p){_VALUE}",
    rf"\bsshpass[ \t]++-p[ \t]*+{_VALUE}",
    r"\b(?:sqlplus|sqlldr|expdp|impdp)[ \t][^\n/]{0,100}+/(?P<it>[^\s@]++)",
    rf"""[?&](?:{"|".join(IN_QUERIES)})=(?P<it>[^\s&'"#]++)""",
    r"""(?:/v2/hook/|/webhook(?:s|b2)?/|hooks\.slack\.com/services/)(?P<it>[^\s'"?]++)""",
    r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----(?P<it>(?:(?!-----END)[\s\S])*+)",
)
