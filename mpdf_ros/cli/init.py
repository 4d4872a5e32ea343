"""`mpdf init`."""

import itertools
import shlex
import shutil
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mpdf_ros.cli import _options as options
from mpdf_ros.errors import InputError

if TYPE_CHECKING:
    from rich.table import Table

    from mpdf_ros.replay.starter.roles import Roles


def register(app: typer.Typer) -> None:
    app.command()(init)


def init(
    path: Annotated[Path, typer.Argument(metavar="BAG", help="A bag's folder or file.")],
    out: Annotated[Path, typer.Option(help="The config to write.")] = Path("config.yaml"),
    outcomes: Annotated[
        str | None, typer.Option(metavar="TOPIC", help="The truth's topic, or '' for none.")
    ] = None,
    refined: Annotated[
        str | None, typer.Option(metavar="GLOB", help="The refined topics, such as '*/large'.")
    ] = None,
    lights: Annotated[
        bool | None,
        typer.Option(
            help="Decide traffic lights. Unset: if two topics have them, or nothing else."
        ),
    ] = None,
    distro: options.Distro = None,
    msg_dir: options.MsgDir = None,
) -> None:
    """Find the opinions in a bag, and write a commented config for them."""
    from mpdf_ros.replay.bags import open_bag
    from mpdf_ros.replay.console import plain_console, progress, warn
    from mpdf_ros.replay.starter.draft import Draft
    from mpdf_ros.replay.starter.lights import LightsDraft, light_roles
    from mpdf_ros.replay.starter.rangers import find_rangers
    from mpdf_ros.replay.starter.roles import assign_roles
    from mpdf_ros.replay.starter.survey import DISTANCES, LIGHTS, survey_bag
    from mpdf_ros.storage.atomic import refuse_overwriting

    refuse_overwriting(out, path)
    console = plain_console()
    bag = open_bag(path, distro=distro, msg_dir=msg_dir, warn=warn, progress=progress)
    seconds = (bag.end_ns - bag.start_ns) / 1e9
    console.print(f"{bag.count} messages on {len(bag.topics)} topics, over {seconds:.1f} s.")
    outcomes = outcomes and bag.require(outcomes, "--outcomes").name
    surveys, unreadable = survey_bag(bag, [outcomes or ""])
    signals = [s for s in surveys if s.kind == LIGHTS]
    others = [s for s in surveys if s.kind != LIGHTS]
    if lights and not signals:
        raise InputError(f"--lights: {path} has no TrafficLightGroupArray that can be read")
    if lights is None:
        lights = len(light_roles(signals, None).sources) > 1 if others else bool(signals)
    rangers, unfit = find_rangers(bag, [s for s in others if s.kind in DISTANCES and not lights])
    if lights:
        roles = light_roles(signals, outcomes)
        if not roles.sources:
            raise InputError(
                f"{path}: its traffic lights are only an arbiter's output or the truth; record the "
                "inputs too, which Autoware calls internal/traffic_signals and "
                "external/traffic_signals"
            )
        unfit = {s.name: "not about traffic lights; --no-lights looks at it" for s in others}
    else:
        roles = assign_roles([s for s in others if s.name not in unfit], outcomes, refined)
        unfit |= {s.name: "traffic lights; --lights decides those" for s in signals}
    if outcomes and roles.sources and roles.outcomes is None:
        raise InputError(
            f"--outcomes {outcomes}: no other topic names any of its labels; leave the option out, "
            "then add the topic to the config with a 'label_map'"
        )
    roles.left_out |= unreadable | unfit
    draft = LightsDraft(bag, roles) if lights else Draft(bag, roles, rangers)
    if kept := _write(out, draft.text().encode()):
        warn(f"{out} was there already; it is kept as {kept}")
    console.print(_table(roles, draft.names))
    for ranger in rangers:
        if ranger.remark and ranger.surveys[0] in roles.sources:
            warn(f"{ranger.surveys[0].name}: {ranger.remark}")
    if roles.sources and not (lights or roles.objects or roles.safe_label):
        console.print(
            "No label looks like a stop, so it set no 'safe_label'. Set one if some answer is "
            "safer than the rest; without it, an abstention has no label."
        )
    if roles.sources:
        command = shlex.join(["mpdf", "replay", str(path), "--config", str(out)])
        console.print(f"Wrote {out}. Next: {command}", soft_wrap=True)
    else:
        warn(f"no topic looks like an opinion, so {out} is only a template to fill in")


def _write(out: Path, content: bytes) -> Path | None:
    """Returns where an earlier file of this name was copied to: it may have been tuned by hand."""
    from mpdf_ros.storage.atomic import replacing

    kept = None
    if out.is_file() and out.read_bytes() not in (b"", content):
        names = (out.with_name(f"{out.name}.{number}.bak") for number in itertools.count(1))
        kept = next(name for name in names if not name.exists())
        shutil.copy2(out, kept)
    with replacing(out) as file:
        file.write(content)
    return kept


def _table(roles: "Roles", names: dict[str, str]) -> "Table":
    from rich.table import Column, Table

    from mpdf_ros.escaping import printable
    from mpdf_ros.replay.starter.draft import timing

    rows = [(s.name, f"source {names[s.name]}", timing(s)) for s in roles.sources]
    rows += [(s.name, f"refines {names[topic]}", timing(s)) for topic, s in roles.refined.items()]
    rows += [(s.name, "outcomes", timing(s)) for s in filter(None, [roles.outcomes])]
    rows += [(name, "left out", why) for name, why in sorted(roles.left_out.items())]
    table = Table(Column("Topic", overflow="fold"), "Role", "", box=None)
    for row in rows:
        table.add_row(*map(printable, row))
    return table
