"""Print what training achieved."""

import json
from pathlib import Path

print(f"final loss: {json.loads(Path('metrics.json').read_text())['loss']:.3f}")
