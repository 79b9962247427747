"""Run any study file."""

from common import finish, parser, run

finish(run(parser(__doc__).parse_args()))
