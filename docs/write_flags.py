"""Write docs/flags.md from the settings: python docs/write_flags.py"""

from pathlib import Path

from unimo_sum.cli import COMMANDS, command_module
from unimo_sum.cli.flags import LEFT_TO_THE_MODEL, POSITIONAL, choices, options

INTRODUCTION = """# Flags

`python docs/write_flags.py` writes this page from the settings' declarations.

- `--a-b` equals `--a_b`. A switch stands alone or takes a value: `--copy_head`, `--copy_head false`.
- `--config` takes a recipe's name or a YAML file of `flag: value` lines. A file may hold the flags of several
  commands; a key that no command has is an error. A value is a word, a number or a list of them, and the file has
  at most 250,000 bytes.
- A flag wins over `--config`, which wins over the defaults below. One marked † is the model's to decide: the value
  given here holds only where neither the checkpoint nor its family has one.
- A command's `--help` shows its main flags, and `--help-all` every one.
"""


def reference():
    commands_of = {}
    for command in COMMANDS:
        for group in command_module(command).SETTINGS:
            commands_of.setdefault(group, []).append(f"`{command}`")
    lines = [INTRODUCTION]
    for group, commands in commands_of.items():
        lines += [
            f"## {group.__doc__}\n\nFor {', '.join(commands)}.\n",
            "| flag | default | meaning |\n| --- | --- | --- |",
        ]
        for name, option in options(group).items():
            flag = "FILE…" if name in POSITIONAL else f"--{name}"
            default = "" if option.is_required() or option.default in (None, ()) else str(option.default).lower()
            if default and name in LEFT_TO_THE_MODEL:
                default += " †"
            among = f" One of: {', '.join(choices(option))}." if choices(option) else ""
            lines.append(f"| `{flag}` | {default} | {option.description}{among} |".replace("<", "&lt;"))
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    Path(__file__).with_name("flags.md").write_text(reference(), encoding="utf-8")
