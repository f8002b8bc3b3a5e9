"""A node that runs Windows user data, in PowerShell for Linux. Its drive `C:` is the folder `/c`."""

import json
import re
from pathlib import Path
from typing import Any

from .judges import judge
from .node import Node, Run

# The agent saves the block as a file. Windows PowerShell would read that in the machine's code page.
_AGENT = """
$null = New-PSDrive -Name C -PSProvider FileSystem -Root /c -Scope Global
function global:Record { [IO.File]::AppendAllText('/judge/records', (ConvertTo-Json -Compress -Depth 5 $args) + "`n") }
& /c/UserScript.ps1
exit $LASTEXITCODE
"""

_BOOTSTRAP = """
[CmdletBinding()]
param([string]$EKSClusterName, [string]$APIServerEndpoint, [string]$Base64ClusterCA, [string]$DNSClusterIP,
  [string]$ServiceCIDR, [string]$KubeletExtraArgs, [string]$KubeProxyExtraArgs, [string[]]$ExcludedSnatCIDRs)
Record $PSBoundParameters
"""


class Windows:
    """Scripts can call `Record`, whose arguments `records` gives back."""

    def __init__(self, node: Node) -> None:
        self.node = node
        node.mount(judge("powershell"), "/opt/powershell")
        node.write("/c/agent.ps1", _AGENT)
        (node.shared / "records").touch()
        node.environment |= {
            "HOME": "/root",
            "ProgramData": "/c/ProgramData",
            "ProgramFiles": "/c/Program Files",
            "POWERSHELL_TELEMETRY_OPTOUT": "1",
            "POWERSHELL_UPDATECHECK": "Off",
            "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
        }

    def stub_bootstrap(self, then: str = "") -> None:
        self.node.write("/c/Program Files/Amazon/EKS/Start-EKSBootstrap.ps1", _BOOTSTRAP + then)

    def boot(self, user_data: str | Path, status: int = 0, below: str = "", newline: str = "\n") -> Run:
        """Runs the block as far as its first closing tag, with what EKS would add `below` it."""
        text = user_data if isinstance(user_data, str) else user_data.read_bytes().decode()
        assert text.isascii()
        assert re.findall(r"(?i)</?(?:powershell|script|detach)\w*>", text) == ["<powershell>", "</powershell>"]
        script = text.removeprefix("<powershell>").partition("</powershell>")[0] + below
        self.node.write("/c/UserScript.ps1", script.replace("\n", newline))
        return self.node.run("/opt/powershell/bin/pwsh -NoProfile -NonInteractive -File /c/agent.ps1", status)

    def records(self) -> list[Any]:
        return [json.loads(line) for line in (self.node.shared / "records").read_bytes().splitlines()]

    def status(self, role: str = "r") -> Any:
        return json.loads(self.node.read(f"/c/ProgramData/nodecfg/{role}/status.json"))
