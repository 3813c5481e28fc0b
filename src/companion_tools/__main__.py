"""``python -m companion_tools``, run from the repository's root."""

import argparse
from pathlib import Path

from companion_tools import editions, preview
from companion_tools.lite import book, server


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m companion_tools")
    commands = parser.add_subparsers(required=True)

    command = commands.add_parser("book", help="build the site, with its in-browser edition")
    command.set_defaults(run=lambda arguments: book.build(Path.cwd()))

    command = commands.add_parser("serve", help="serve the built site to this computer")
    command.add_argument("directory", type=Path, nargs="?", default=book.SITE)
    command.add_argument("--port", type=int, default=8000)
    command.set_defaults(run=lambda arguments: server.serve(arguments.directory, arguments.port))

    command = commands.add_parser("notebooks", help="write every page and exercise as .ipynb")
    command.add_argument("directory", type=Path)
    command.add_argument("--assertions", action="store_true", help="keep the hidden cells")
    command.set_defaults(run=_write_notebooks)

    command = commands.add_parser("preview", help="build a few pages into a site of their own")
    command.add_argument("directory", type=Path)
    command.add_argument("pages", type=Path, nargs="+")
    command.set_defaults(
        run=lambda arguments: preview.build(Path.cwd(), arguments.pages, arguments.directory)
    )

    arguments = parser.parse_args()
    arguments.run(arguments)


def _write_notebooks(arguments: argparse.Namespace) -> None:
    for path in editions.write_all(
        Path.cwd(), arguments.directory, assertions=arguments.assertions
    ):
        print(f"Kept your changes in {path}; delete it to get a fresh copy.")


if __name__ == "__main__":
    main()
