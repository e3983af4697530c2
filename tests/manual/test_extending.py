"""The plug-in that the manual shows."""

from tests.manual.pages import blocks


def test_the_example_plugin_works_through_its_entry_point(file, command, sqlite, tmp_path):
    file("site/headwater_extras.py", blocks("docs/extending.md", "python")[0].text)
    file("site/extras-1.dist-info/METADATA", "Name: extras\nVersion: 1\n")
    file("site/extras-1.dist-info/entry_points.txt", "[headwater.plugins]\nextras = headwater_extras\n")
    task = file(
        "task.yaml",
        f"""
{{kind: connection, name: dice, type: dice, throws: [6, 6, 1]}}
---
{{kind: connection, name: db, url: "{sqlite.url}"}}
---
kind: workflow
name: play
steps:
  - {{name: greet, type: say, text: good luck}}
  - name: throw
    type: dataflow
    nodes:
      - {{name: rows, type: read, source: {{connection: dice, table: any}}}}
      - {{name: once, type: unique_rows, input: rows}}
      - {{name: out, type: write, input: once, target: {{connection: db, table: eyes}}}}
""",
    )

    assert command("run", task, PYTHONPATH=str(tmp_path / "site")).stderr == ""

    assert sqlite.rows("eyes") == [(1,), (6,)]
    shown = command("runs", "show", "--json").stdout
    assert "good luck" in shown
    assert "GROUP_BY" in shown
