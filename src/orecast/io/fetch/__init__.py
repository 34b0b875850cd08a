"""Series that arrive by themselves: from a database, a web address or a data service."""
