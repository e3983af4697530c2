import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from headwater.languages.catalogue import HOLE, entries
from headwater.languages.translating import translated, translated_title
from scripts import messages


@pytest.mark.parametrize(
    ("english", "chinese"),
    [
        (
            'step 汇总, node paid: no column "stauts". Did you mean "status"?',
            "步骤 汇总，节点 paid：没有字段“stauts”。是否想用“status”？",
        ),
        ('no calendar "days". Choose from: source, rows.', "没有日历“days”。可选项：source, rows."),
        ("yaml:7: table t, rule unique id: timed out", "表 t，规则 唯一 · id：超时（定义第 7 行）"),
        ("cast it, as in CAST(x)", "cast it, as in CAST(x)"),
        ("workflow/daily load is not deployed", "工作流“daily load”未上线"),
        ("wrote 1,200 rows to public.sales", "已向 public.sales 写入 1,200 行"),
        (
            "expected no NULL; 2 of 10 rows fail\n  Business time: 2026-01-31 07:00:00 CST",
            "期望没有 NULL；10 行中有 2 行不符合\n  业务时间：2026-01-31 07:00:00 CST",
        ),
        # A value stays as it is, even if it reads like a message.
        ('no column "timed out; the query is empty"', "没有字段“timed out; the query is empty”"),
        ("source: SUCCESS, 5 read", "source：成功，读取 5 行"),
        # So does what the catalogue does not know, though a short pattern fits it.
        (
            "statement 2, on line 7 of the SQL: table t is busy or gone",
            "第 2 条语句（SQL 第 7 行）：table t is busy or gone",
        ),
    ],
)
def test_a_message_is_translated_part_by_part(english, chinese):
    assert translated(english, "zh-CN") == chinese
    assert translated(english, "en") == english


def test_traditional_chinese_has_its_own_terms():
    assert translated('no column "a"', "zh-TW") == "沒有欄位「a」"


@pytest.mark.parametrize(
    ("english", "chinese"),
    [
        ("daily load failed", "daily load 失败"),
        (
            "load failed on attempt 1 of 3, and is tried again in 2m",
            "load 第 1 次尝试（共 3 次）失败，将在 2m 后重试",
        ),
        ('Calendar "days" runs out on 2026-12-31', "日历“days”将于 2026-12-31 到期"),
        ("load did something new", "load did something new"),
    ],
)
def test_an_alert_keeps_the_name_in_its_title(english, chinese):
    assert translated_title(english, "zh-CN") == chinese


@given(st.text(st.characters(exclude_characters='"\n'), max_size=40))
def test_a_quoted_value_survives(value):
    assert f"“{value}”" in translated(f'step a: no column "{value}"', "zh-CN")


@pytest.mark.parametrize("line", ["step a, " * 240, "a or " * 390, "timed out; " * 9000])
def test_a_line_that_has_too_many_readings_stays_as_it_is(line):
    assert translated(line, "zh-CN") == line


def test_only_so_many_lines_of_a_reply_get_long_thought():
    hard = [f"step a{n}: " + "timed out; " * 30 + "timed out" for n in range(30)]

    *lines, easy = translated("\n".join([*hard, 'step a: no column "b"']), "zh-CN").split("\n")

    assert [line.isascii() for line in lines] == [False] * 20 + [True] * 10
    assert "“b”" in easy


def test_the_catalogues_have_the_same_messages_and_lose_no_value():
    simplified, traditional = entries("zh-CN"), entries("zh-TW")
    for section, own in simplified.items():
        assert own.keys() == traditional[section].keys()
        for english, chinese in own.items():
            assert sorted(HOLE.findall(chinese)) == sorted(HOLE.findall(traditional[section][english])), (
                english
            )
            assert {number for number, _ in HOLE.findall(chinese)} == set(re.findall(r"\{(\d)\}", english))


@pytest.mark.long
def test_no_translated_message_has_been_reworded():
    """If one has, change its key in both catalogues, or it would be shown in English."""
    assert messages.left_over() == []
