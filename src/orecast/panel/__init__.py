"""Release times, calendars, rolls and data quality: from series to the as-of panel."""
