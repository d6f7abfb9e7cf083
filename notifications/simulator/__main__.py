from argparse import ArgumentParser
from functools import partial

from notifications.simulator import cli

parser = ArgumentParser(prog="python -m notifications.simulator", description=cli.__doc__)
cli.add_arguments(parser)
cli.serve(parser.parse_args(), partial(print, flush=True))
