"""Dirty rows after their run: inspecting, correcting, replaying and downloading them."""
