kind: cleaning_rule
name: store_code
steps:
  - {type: half_width}
  - {type: trim}
  - {type: case, to: upper}
