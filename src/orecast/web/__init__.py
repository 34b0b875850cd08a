"""The local web app: pages and JSON endpoints over the API."""
