"""The rules' documentation, for the terminal."""

from __future__ import annotations

from collections.abc import Sequence

from tfmigrate.lint.registry import Rule
from tfmigrate.report.terminal import Terminal, wrapped


def print_list(terminal: Terminal, rules: Sequence[Rule]) -> None:
    name_width = max((len(rule.name) for rule in rules), default=0)
    indent = len("TFM101  ") + name_width + 2
    is_narrow = terminal.width is not None and terminal.width < 2.5 * indent
    for rule in rules:
        title = [(rule.code, "bold red"), (f"  {rule.name}", "bold")]
        if is_narrow:
            terminal.print([title, *wrapped([(f"{'':8}{rule.summary}", "")], terminal.width, 8)])
        else:
            summary = f"{'':{name_width - len(rule.name)}}  {rule.summary}"
            terminal.print(wrapped([*title, (summary, "")], terminal.width, indent))


def print_documentation(terminal: Terminal, rule: Rule) -> None:
    markdown = f"# {rule.code} {rule.name}\n\n{rule.documentation}\n"
    if not terminal.has_colour:
        terminal.write(markdown)
        return
    from rich.console import Console
    from rich.markdown import Markdown

    console = Console(width=min(terminal.width or 80, 100), force_terminal=True)
    with console.capture() as capture:
        console.print(Markdown(markdown, code_theme="ansi_dark"))
    terminal.write(capture.get())
