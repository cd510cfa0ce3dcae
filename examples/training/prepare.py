"""Write the labels of a synthetic image data set."""

import json
from pathlib import Path

Path("labels.json").write_text(json.dumps([index % 2 for index in range(1024)]))
