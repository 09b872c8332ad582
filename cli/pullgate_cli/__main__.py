import sys

from pullgate_cli.main import main

sys.exit(main())
