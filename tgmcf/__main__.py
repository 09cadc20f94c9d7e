"""Run `python -m tgmcf` as the `tgmcf` command."""

from tgmcf.cli.main import main

if __name__ == "__main__":
    main()
