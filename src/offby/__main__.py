"""`python -m offby` is the `offby` command."""

from offby.cli.main import run

if __name__ == "__main__":
    run()
