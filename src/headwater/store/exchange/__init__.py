"""Queries on what other tools have sent of lineage, and on the events that go to them."""
