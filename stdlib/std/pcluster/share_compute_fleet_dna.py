#!/usr/bin/env python3
"""Shares each compute launch template's dna.json, so that running nodes can update themselves."""

import argparse
import base64
import configparser
import email
import json
import logging
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

SHARED = Path("{{ shared_dir }}")


def launch_templates() -> Iterator[Any]:
    config = json.loads((SHARED / "launch-templates-config.json").read_text())
    for queue in config["Queues"].values():
        for resource in queue["ComputeResources"].values():
            yield resource["LaunchTemplate"]


def dna_of(user_data: bytes) -> str:
    import yaml

    for part in email.message_from_bytes(user_data).walk():
        if part.get_content_type() == "text/cloud-config":
            for file in yaml.safe_load(part.get_payload(decode=True)).get("write_files", []):
                if file["path"] == "/tmp/dna.json":
                    return file["content"]
    raise LookupError("the user data does not write /tmp/dna.json")


def ec2_client(region: str) -> Any:
    import boto3
    from botocore.config import Config

    # ParallelCluster keeps a cluster's proxy here, where boto3 does not look for it.
    settings = configparser.RawConfigParser()
    settings.read("/etc/boto.cfg")
    host, port = (settings.get("Boto", key, fallback="") for key in ("proxy", "proxy_port"))
    proxies = {"https": f"{host}:{port}"} if host and port else None
    return boto3.client("ec2", region_name=region, config=Config(proxies=proxies, retries={"mode": "standard"}))


def share(ec2: Any, template: Any) -> None:
    answer = ec2.describe_launch_template_versions(LaunchTemplateId=template["Id"], Versions=[str(template["Version"])])
    user_data = answer["LaunchTemplateVersions"][0]["LaunchTemplateData"]["UserData"]
    # Nodes watch for the final name, so they must never see half a file.
    draft = SHARED / "dna" / f".{template['LogicalId']}"
    draft.write_text(dna_of(base64.b64decode(user_data)), encoding="utf-8")
    draft.replace(draft.with_name(f"{template['LogicalId']}-dna.json"))


def share_all(region: str) -> None:
    ec2 = ec2_client(region)
    for template in launch_templates():
        try:
            share(ec2, template)
        except Exception:
            # The other queues can still be updated.
            logging.exception("cannot share the attributes of %s", template.get("LogicalId"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-r", "--region", default=os.environ.get("AWS_REGION"))
    parser.add_argument("-c", "--cleanup", action="store_true", help="remove what was shared")
    arguments = parser.parse_args()
    try:
        if arguments.cleanup:
            for path in (SHARED / "dna").iterdir():
                if path.is_file():
                    path.unlink()
        else:
            share_all(arguments.region)
    except Exception:
        # ParallelCluster expects success: a failure here must not roll the head node's update back.
        logging.exception("cannot share the compute fleet's attributes")


if __name__ == "__main__":
    main()
