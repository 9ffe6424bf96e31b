"""For tools/install: copies a profile and its DBC files into a folder that the service can read.

Usage: copy_profile.py PROFILE FOLDER
"""

import sys
from pathlib import Path

from edge_agent.errors import UserError
from edge_agent.sync.packages import files_of

try:
    files = files_of("profile", sys.argv[1])
except UserError as error:
    sys.exit(str(error))
(folder := Path(sys.argv[2])).mkdir(parents=True, exist_ok=True)
for name, content in files.items():
    (folder / name).write_bytes(content)
