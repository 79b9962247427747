"""The commands whose output is for a shell or an editor."""

import json

import click
from click.shell_completion import get_completion_class

from coldray.cli.group import main


@main.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that completes commands and names.

    \b
    bash, in ~/.bashrc:  eval "$(coldray completion bash)"
    zsh, in ~/.zshrc:    eval "$(coldray completion zsh)"
    fish, once:
      coldray completion fish > ~/.config/fish/completions/coldray.fish
    """
    completer = get_completion_class(shell)
    assert completer
    click.echo(completer(main, {}, "coldray", "_COLDRAY_COMPLETE").source())


@main.command()
def schema() -> None:
    """Print the JSON Schema of a study file, for an editor.

    \b
    Save it:  coldray schema > study.schema.json
    Then start the study file with this line:
      # yaml-language-server: $schema=study.schema.json
    """
    from coldray.study.config.json_schema import study_schema

    click.echo(json.dumps(study_schema(), indent=2))
