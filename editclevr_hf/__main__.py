import sys

from editclevr_hf.cli.main import main

sys.exit(main())
