"""`harken watch`"""

import argparse

from agent.cli.run import add_broker_argument


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_broker_argument(parser)
    parser.epilog = "It only listens to the broker, so it can run on any machine. Ctrl-C ends it."


def run(args: argparse.Namespace) -> None:
    import asyncio

    from agent.cli.watching.follow import follow
    from agent.config import command_line_values, load_config

    mqtt = load_config(args.config).mqtt
    with command_line_values():
        mqtt = mqtt if args.mqtt is None else mqtt.changed(url=args.mqtt)
    asyncio.run(follow(mqtt))
