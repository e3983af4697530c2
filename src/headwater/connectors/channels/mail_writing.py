"""A message as mail, by the old classes of `email`: the new ones decode any `=?…?=` in a title."""

from collections.abc import Sequence
from email.header import Header
from email.mime.base import MIMEBase
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from email.policy import compat32
from email.utils import format_datetime, formataddr
from html import escape

from headwater.connectors.channels.layout import (
    MOST_ROWS_SHOWN,
    most_that_fit,
    one_line,
    plain_text,
    rows_told,
    short_text,
)
from headwater.connectors.channels.model import Cell, Message, Rows
from headwater.spec.channels import MailChannel

_MOST_BYTES = 200_000
"""Of the text, and of the table in HTML. The attachment has all rows."""


def written(channel: MailChannel, message: Message) -> bytes:
    text = plain_text(message, lambda text: len(text.encode()) <= _MOST_BYTES, str)
    mail: MIMEBase = MIMEText(text + "\n", "plain", "utf-8")
    if (result := message.result) and result.rows:
        mail = MIMEMultipart("alternative", None, [mail, MIMEText(_page(message, result), "html", "utf-8")])
    if message.csv is not None:
        attachment = MIMEText(message.csv.decode(), "csv", "utf-8")
        attachment.add_header("Content-Disposition", "attachment", filename="rows.csv")
        mail = MIMEMultipart("mixed", None, [mail, attachment])
    title = one_line(message.title)
    is_plain = title.isascii() and "=?" not in title
    mail["Subject"] = title if is_plain else Header(title, "utf-8", header_name="Subject").encode()
    mail["From"] = formataddr((one_line(channel.sender_name), channel.sender))
    mail["To"] = ", ".join(message.to)
    mail["Date"] = format_datetime(message.time)
    mail["Message-ID"] = f"<{message.id}@{channel.sender.rpartition('@')[2]}>"
    mail["Auto-Submitted"] = "auto-generated"
    return mail.as_bytes(policy=compat32.clone(linesep="\r\n"))


def _page(message: Message, result: Rows) -> str:
    rows = [_row("td", row) for row in result.rows[:MOST_ROWS_SHOWN]]
    shown = most_that_fit(len(rows), lambda n: len("".join(rows[:n]).encode()) <= _MOST_BYTES)
    link = escape(message.link or "")
    return "\n".join(
        [
            f'<p style="white-space: pre-wrap">{escape(message.text.strip())}</p>',
            '<table border="1" cellpadding="4" style="border-collapse: collapse">',
            _row("th", result.columns),
            *rows[:shown],
            "</table>",
            f"<p>{rows_told(result, shown)} The attachment has {len(result.rows):,}.</p>",
            f'<p><a href="{link}">{link}</a></p>' if link else "",
        ]
    )


def _row(tag: str, cells: Sequence[Cell]) -> str:
    return f"<tr>{''.join(f'<{tag}>{escape(short_text(cell))}</{tag}>' for cell in cells)}</tr>"
