"""Cleaning rules: trying one, and finding where it is used."""
