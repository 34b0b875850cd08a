"""The app's addresses. Each file has one part of the app: its pages, and the JSON endpoints that they post to."""
