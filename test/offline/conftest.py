import csv
import io
import sys

import pytest

from kcf_ros.offline import cli


@pytest.fixture
def kcf(monkeypatch, capsys):
    """Run the command in this process. It returns the table's rows, and keeps stderr in `said`."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["kcf", *map(str, arguments)])
        try:
            cli.main()
        finally:
            output, run.said = capsys.readouterr()
        return [*csv.DictReader(io.StringIO(output))]

    return run
