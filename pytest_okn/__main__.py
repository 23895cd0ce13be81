import sys

from pytest_okn.cli import main

sys.exit(main())
