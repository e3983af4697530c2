"""The lineage of SQL that is read and not run: scripts, folders of them, and their schemas."""
