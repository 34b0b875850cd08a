"""Write api.md from the docstrings of Orecast's public names: python docs/make_reference.py"""

import inspect
import re
import textwrap
from pathlib import Path

import orecast

PAGE = Path(__file__).with_name("api.md")
OPENING = """# API reference

Written by `python docs/make_reference.py` from the docstrings. The examples run in the folder that
`orecast demo scrap` writes, after `import orecast` and `result = orecast.run("scrap-demo.toml")`.
"""


def sections(function):
    """Split a docstring into its text, its arguments by name, and its example."""
    text, _, example = inspect.getdoc(function).partition("Example:\n")
    text, _, arguments = text.partition("Args:\n")
    pairs = re.findall(r"(?ms)^    \**(\w+): (.*?)(?=^    \S|\Z)", arguments)
    return text.strip(), {name: " ".join(words.split()) for name, words in pairs}, textwrap.dedent(example).strip()


def functions():
    """List the public functions, in the order in which their modules define them."""
    found = [getattr(orecast, name) for name in orecast.__all__ if name.islower()]
    modules = ["forecasting", "decisions", "daily", "deals", "note"]
    return sorted(found, key=lambda f: (modules.index(f.__module__.split(".")[-1]), inspect.getsourcelines(f)[1]))


def function_entry(function):
    text, arguments, example = sections(function)
    signature = inspect.signature(function)
    plain = [each.replace(annotation=each.empty) for each in signature.parameters.values()]
    call = f"orecast.{function.__name__}{signature.replace(parameters=plain, return_annotation=signature.empty)}"
    rows = [f"| `{name}` | {words} |" for name, words in arguments.items()]
    table = ["\n".join(["| Argument | Meaning |", "|---|---|", *rows])] if rows else []
    return "\n\n".join([f"## {function.__name__}", f"`{call}`", text, *table, f"```python\n{example}\n```"])


def reference():
    classes = [getattr(orecast, name) for name in orecast.__all__ if not name.islower()]
    rows = [f"| `{each.__name__}` | {each.__doc__.splitlines()[0]} |" for each in classes]
    table = "\n".join(["## Classes", "", "| Class | Is |", "|---|---|", *rows])
    return "\n\n".join([OPENING.strip(), *map(function_entry, functions()), table]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
