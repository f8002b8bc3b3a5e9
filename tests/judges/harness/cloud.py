"""What the mock cloud on a node's loopback holds, and what it has been asked."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

ADDRESS = "127.0.0.1:8080"

# Everything that nodecfg emits honours these in place of a cloud's own addresses.
ENDPOINTS = {
    "AWS_EC2_METADATA_SERVICE_ENDPOINT": f"http://{ADDRESS}",
    "AWS_ENDPOINT_URL": f"http://{ADDRESS}",
    "GCE_METADATA_HOST": ADDRESS,
    "STORAGE_EMULATOR_HOST": f"http://{ADDRESS}",
    "CLOUDSDK_API_ENDPOINT_OVERRIDES_SECRETMANAGER": f"http://{ADDRESS}/",
}


@dataclass
class Contents:
    """Anything that is not here gets a 404."""

    # By path below /latest/meta-data/; needs an IMDSv2 token.
    aws_metadata: dict[str, str] = field(default_factory=dict)
    # By path below /computeMetadata/v1/; needs the Metadata-Flavor header.
    gce_metadata: dict[str, str] = field(default_factory=dict)
    # By "bucket/name", for S3's path style and for both APIs of Cloud Storage.
    objects: dict[str, bytes] = field(default_factory=dict)
    # For any other API: the answer to a request whose URL, headers or body hold the key.
    answers: dict[str, str] = field(default_factory=dict)
    # How many requests whose URL holds the key get a 503 first, in each run of the node.
    outages: dict[str, int] = field(default_factory=dict)


class Cloud(Contents):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder

    def publish(self) -> bool:
        """Hands the contents to the server, and says whether there are any."""
        contents = asdict(self) | {"objects": {name: body.hex() for name, body in self.objects.items()}}
        (self._folder / "cloud.json").write_text(json.dumps(contents))
        return any(contents.values())

    def requests(self) -> list[dict[str, Any]]:
        """The `method`, `url`, `headers` (in lower case) and `body` of each request so far."""
        log = self._folder / "requests"
        return [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []
