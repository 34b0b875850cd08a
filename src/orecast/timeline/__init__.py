"""Release times, calendars, rolls and averages: from series to the as-of panel."""
