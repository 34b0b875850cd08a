"""The functions that Python users, the command line and the web app all call.

Each imports what it needs when it is called, so that `import orecast` and `orecast --help` stay instant.
"""
