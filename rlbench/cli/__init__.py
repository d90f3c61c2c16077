"""The command line. Each subcommand is a module here with `main(arguments) -> int`."""
