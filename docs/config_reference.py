"""Print docs/config.md from the schema: `python docs/config_reference.py > docs/config.md`."""

import ast
import inspect
import json
from itertools import pairwise
from typing import Literal, get_args, get_origin

from mpdf_ros.config import Config
from mpdf_ros.config.objects import SeeingConfig
from mpdf_ros.config.section import Section

INTRODUCTION = """\
# Config reference

One file serves the nodes and the command line. It has the shape of a ROS params file, and is read
as YAML 1.2, so `on`, `no` and `0` are fine labels and `1` serves for `1.0`:

```yaml
/**:
  ros__parameters:
    labels: [clear, blocked]
    sources:
      camera:
        topic: /camera/opinion
```

`--set KEY=VALUE` overrides a key on the command line, and a ROS parameter does on a node. A blank
key keeps its default, and an unknown key is an error unless it is
[for other nodes](robot.md#settings). The file is UTF-8, and has
[limits](limits.md#the-config). A team member has [a file of its own](team.md).

The [glossary](tutorial.md#glossary) explains words such as opinion, case and refinement.
This page is generated from the schema by `docs/config_reference.py`.
"""
TOPIC_KEYS = """\
## Keys of every input

They apply under `sources.NAME`, its `refine`, `outcomes` and `outcomes.hindsight.NAME`.
[Inputs](inputs.md) shows how to use them.
"""
HEADER = "| Key | Default | Meaning |\n|---|---|---|"


def nested(annotation):
    """The section inside a type, if any, and whether it comes in a map by name."""
    if isinstance(annotation, type) and not get_args(annotation):
        return (annotation if issubclass(annotation, Section) else None), False
    sections = [section for inner in get_args(annotation) if (section := nested(inner)[0])]
    return next(iter(sections), None), get_origin(annotation) is dict


def choices(annotation):
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    return [choice for inner in get_args(annotation) for choice in choices(inner)]


def docstring(model, name):
    """The text below a field. pydantic can collect these, but then at every start of a node."""
    for owner in filter(lambda kind: issubclass(kind, Section), model.__mro__):
        for field, below in pairwise(ast.parse(inspect.getsource(owner)).body[0].body):
            if isinstance(field, ast.AnnAssign) and field.target.id == name:
                return below.value.value if isinstance(below, ast.Expr) else ""
    return ""


def rows(model, prefix=""):
    for name, field in model.model_fields.items():
        if model is not SeeingConfig and issubclass(model, SeeingConfig):  # noqa: SIM102
            if name in SeeingConfig.model_fields:
                continue
        section, named = nested(field.annotation)
        key = prefix + (field.alias or name) + (".NAME" if section and named else "")
        meaning = " ".join((docstring(model, name) or (section and section.__doc__) or "").split())
        if len(options := choices(field.annotation)) > 1:
            named_all = all(f"`{option}`" in meaning for option in options)
            meaning += "" if named_all else f" One of `{'`, `'.join(options)}`."
        if field.is_required():
            default = "required"
        else:
            default = (
                ""
                if section or field.default in (None, "", (), {})
                else f"`{json.dumps(field.default)}`"
            )
        yield f"| `{key}` | {default.replace(chr(34), '')} | {meaning} |"
        if section:
            yield from rows(section, f"{key}.")


def reference():
    parts = [INTRODUCTION, "## The arbiter\n", HEADER, *rows(Config), "", TOPIC_KEYS, HEADER]
    return "\n".join([*parts, *rows(SeeingConfig)])


if __name__ == "__main__":
    print(reference())
