"""Messages in their reader's language. They are stored in English, and translated when they are shown."""

from typing import Literal, TypeAlias

Language: TypeAlias = Literal["en", "zh-CN", "zh-TW"]
