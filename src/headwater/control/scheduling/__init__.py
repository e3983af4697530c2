"""When tasks run: schedules, and the calendars that they keep to."""
